//! Runs a deck, and reads its `energy.csv`.

use std::fs;

use crate::support::{Folder, finish};

pub(crate) struct Energy {
    pub(crate) text: String,
}

impl Folder {
    pub(crate) fn with_deck(deck: &str) -> Self {
        let folder = Self::new();
        folder.write("deck.toml", deck);
        folder
    }

    pub(crate) fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.path(name), text).unwrap();
    }

    /// Of the run in the folder `out`.
    pub(crate) fn energy(&self) -> Energy {
        Energy { text: fs::read_to_string(self.path("out/energy.csv")).unwrap() }
    }

    /// Its `species.csv`.
    pub(crate) fn species(&self) -> Energy {
        Energy { text: fs::read_to_string(self.path("out/species.csv")).unwrap() }
    }

    #[track_caller]
    pub(crate) fn simulate(&self, arguments: &str) -> Energy {
        let mut command = self.command(&format!("run {arguments} --out out --overwrite"));
        // Tests share the cores, where threads would mostly wait for each other.
        finish(command.env("HALOFIELD_THREADS", "1")).succeeds();
        self.energy()
    }
}

impl Energy {
    pub(crate) fn column(&self, name: &str) -> Vec<f64> {
        let mut lines = self.text.lines();
        let place = lines.next().unwrap().split(',').position(|own| own == name).unwrap();
        lines.map(|line| line.split(',').nth(place).unwrap().parse().unwrap()).collect()
    }

    /// The square of the followed mode's amplitude.
    pub(crate) fn mode(&self) -> Vec<f64> {
        let parts = self.column("mode_re").into_iter().zip(self.column("mode_im"));
        parts.map(|(re, im)| re * re + im * im).collect()
    }

    /// The time and the height of each peak of `values`, by a parabola through three rows.
    pub(crate) fn peaks(&self, values: &[f64]) -> Vec<(f64, f64)> {
        let times = self.column("time");
        let tops = values.windows(3).zip(&times[1..]).filter(|(y, _)| y[0] < y[1] && y[1] >= y[2]);
        let refined = |(y, time): (&[f64], &f64)| {
            let shift = 0.5 * (y[0] - y[2]) / (y[0] - 2.0 * y[1] + y[2]);
            (time + shift * times[1], y[1] - 0.25 * (y[0] - y[2]) * shift)
        };
        tops.map(refined).collect()
    }
}

/// Of the line of least squares.
pub(crate) fn slope(points: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    let mean = points.clone().map(|(x, _)| x).sum::<f64>() / points.clone().count() as f64;
    let squares: f64 = points.clone().map(|(x, _)| (x - mean).powi(2)).sum();
    points.map(|(x, y)| (x - mean) * y).sum::<f64>() / squares
}

#[track_caller]
pub(crate) fn assert_within(share: f64, found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() <= share, "{found} is not within {share} of {expected}");
}

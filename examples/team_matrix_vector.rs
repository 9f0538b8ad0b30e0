//! A matrix times a vector: a team takes a block of rows, a thread a row, and its lanes the columns.

use halofield::prelude::*;

const ROWS: usize = 1000;
const COLUMNS: usize = 700;

fn main() {
    halofield::run(|context| {
        let device = context.device();
        let entries: Vec<f32> = (0..ROWS * COLUMNS).map(|n| (n % 13) as f32).collect();
        let weights: Vec<f32> = (0..COLUMNS).map(|column| (column % 5) as f32).collect();
        let a = DeviceArray::from_slice(device, [ROWS, COLUMNS], &entries)?;
        let x = DeviceArray::from_slice(device, [COLUMNS], &weights)?;
        let mut y = DeviceArray::zeros(device, [ROWS])?;

        // Each team may write the 16 rows of its tile, and no others.
        let blocks = TeamPolicy::tiled(IndexBox::from_shape([ROWS])?, [16])?;
        let product = team_kernel!(|team| {
            team.threads(team.begin()[0]..team.end()[0]).for_each(|row| {
                let columns = COLUMNS as i64;
                y[row] = team.lanes(0..columns).reduce(Sum, |column| a[[row, column]] * x[column]);
            });
        });
        parallel_for("product", blocks, product)?;

        // Small whole numbers add exactly in any order.
        let dot = |row: &[f32]| row.iter().zip(&weights).map(|(a, x)| a * x).sum::<f32>();
        assert_eq!(y.to_vec()?, entries.chunks(COLUMNS).map(dot).collect::<Vec<_>>());
        println!("all {ROWS} rows are right on {device}");
        Ok(())
    })
}

//! Finds the growing or damped oscillations in a signal, by Prony's method.

use halofield::Complex;

type Number = Complex<f64>;

/// A term that goes as exp((growth_rate + i frequency) t).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wave {
    pub(crate) growth_rate: f64,
    pub(crate) frequency: f64,
    /// At the last sample.
    pub(crate) size: f64,
}

/// So many `terms` that add up to the `samples`, which are `dt` apart. Each sample is predicted
/// from those a multiple of `lag` before it, which should be about a radian of the fastest term.
pub(crate) fn waves(samples: &[Number], dt: f64, lag: usize, terms: usize) -> Option<Vec<Wave>> {
    let equations = samples.len().checked_sub(terms * lag).filter(|&count| count >= 2 * terms)?;
    let shifted = |by: usize| samples[by * lag..][..equations].to_vec();
    let weights = least_squares((0..terms).map(shifted).collect(), &shifted(terms));
    let rates: Vec<_> = roots(&weights).into_iter().map(|root| root.ln() / lag as f64).collect();

    // Each is 1 where it is largest, so that none overflows.
    let last = (samples.len() - 1) as f64;
    let term =
        |rate: &Number, at: f64| (rate * (at - if rate.re > 0.0 { last } else { 0.0 })).exp();
    let column = |rate| (0..samples.len()).map(|sample| term(rate, sample as f64)).collect();
    let amplitudes = least_squares(rates.iter().map(column).collect(), samples);
    let wave = |(rate, amplitude): (&Number, Number)| Wave {
        growth_rate: rate.re / dt,
        frequency: rate.im / dt,
        size: (amplitude * term(rate, last)).norm(),
    };
    let waves: Vec<_> = rates.iter().zip(amplitudes).map(wave).collect();
    waves.iter().all(|wave| (wave.growth_rate + wave.size).is_finite()).then_some(waves)
}

/// The multiples of the `columns` whose sum is nearest to `target`, by Gram and Schmidt's method.
fn least_squares(mut columns: Vec<Vec<Number>>, target: &[Number]) -> Vec<Number> {
    let dot =
        |a: &[Number], b: &[Number]| a.iter().zip(b).map(|(a, b)| a.conj() * b).sum::<Number>();
    let count = columns.len();
    columns.push(target.to_vec());
    let mut shares = vec![vec![Number::ZERO; count + 1]; count];
    for (first, shares) in shares.iter_mut().enumerate() {
        let (done, later) = columns.split_at_mut(first + 1);
        let along = &done[first];
        let square = dot(&done[first], &done[first]).re;
        for (column, share) in later.iter_mut().zip(&mut shares[first + 1..]) {
            *share = dot(along, column) / square;
            column.iter_mut().zip(along).for_each(|(x, along)| *x -= *share * along);
        }
    }
    let mut multiples = vec![Number::ZERO; count];
    for (first, shares) in shares.iter().enumerate().rev() {
        let later: Number = (first + 1..count).map(|other| shares[other] * multiples[other]).sum();
        multiples[first] = shares[count] - later;
    }
    multiples
}

/// The solutions of zⁿ = Σ weights[k] zᵏ, by Durand and Kerner's iteration.
fn roots(weights: &[Number]) -> Vec<Number> {
    let mut roots: Vec<_> =
        (0..weights.len()).map(|k| Number::new(0.4, 0.9).powu(k as u32)).collect();
    for own in (0..weights.len()).cycle().take(500 * weights.len()) {
        let z = roots[own];
        let value = weights.iter().rev().fold(Number::ONE, |value, weight| value * z - weight);
        let others = roots.iter().enumerate().filter(|&(other, _)| other != own);
        let slope: Number = others.map(|(_, root)| z - root).product();
        roots[own] -= value / slope;
    }
    roots
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_terms_of_a_sum_are_found() {
        let terms = [(0.15, -0.7, 2.0), (-0.02, 1.3, 1.0), (-0.4, 0.2, 3.0)];
        let at = |t: f64| terms.iter().map(|&(g, w, a)| a * (Number::new(g, w) * t).exp()).sum();
        let samples: Vec<_> = (0..=200).map(|step| at(0.05 * f64::from(step))).collect();
        let mut found = waves(&samples, 0.05, 12, 3).unwrap();
        found.sort_by(|a, b| b.growth_rate.total_cmp(&a.growth_rate));
        for (wave, (growth_rate, frequency, amplitude)) in found.into_iter().zip(terms) {
            let size = amplitude * (10.0 * growth_rate).exp();
            let misses =
                [wave.growth_rate - growth_rate, wave.frequency - frequency, wave.size - size];
            assert!(misses.iter().all(|miss| miss.abs() < 1e-9), "{wave:?}");
        }
    }

    #[test]
    fn too_little_gives_nothing() {
        assert!(waves(&[Number::ONE; 10], 1.0, 3, 3).is_none());
        assert!(waves(&[Number::ZERO; 100], 1.0, 3, 3).is_none());
    }
}

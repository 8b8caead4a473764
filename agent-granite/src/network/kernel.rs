//! The inner loop of every matrix product, compiled for each width of vector and chosen at run time.
//!
//! Each sum is added up in the order of its inputs, so it depends neither on the number of threads nor
//! on how many tokens are read together.

use std::array::from_fn;

/// The outputs whose weights lie side by side in memory.
pub(crate) const PANEL: usize = 2 * HALF;
/// The panels that one task multiplies.
pub(crate) const BLOCK: usize = 4;
const HALF: usize = 16;

/// One row's sums for a block.
pub(crate) type Sums = [[f32; PANEL]; BLOCK];

/// The weights from one input to the outputs of a panel.
pub(crate) trait Line: Copy + Send + Sync {
    /// The `N` weights from `start` on, in each half of the panel.
    fn halves<const N: usize>(&self, start: usize) -> [[f32; N]; 2];

    fn get(&self, output: usize) -> f32 {
        self.halves::<1>(output % HALF)[output / HALF][0]
    }
}

/// Weights in bf16, which is the upper half of an f32. A word holds one from each half of the panel.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Narrow([u32; HALF]);

impl Narrow {
    pub(crate) fn from_bits(bits: impl Fn(usize) -> u16) -> Self {
        Self(from_fn(|at| u32::from(bits(at)) | u32::from(bits(HALF + at)) << 16))
    }
}

impl Line for Narrow {
    #[inline(always)]
    fn halves<const N: usize>(&self, start: usize) -> [[f32; N]; 2] {
        let words = &self.0[start..][..N];
        let mut halves = [[0.0; N]; 2];
        for lane in 0..N {
            halves[0][lane] = f32::from_bits(words[lane] << 16);
            halves[1][lane] = f32::from_bits(words[lane] & 0xFFFF_0000);
        }
        halves
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Wide(pub(crate) [f32; PANEL]);

impl Line for Wide {
    #[inline(always)]
    fn halves<const N: usize>(&self, start: usize) -> [[f32; N]; 2] {
        let mut halves = [[0.0; N]; 2];
        halves[0].copy_from_slice(&self.0[start..][..N]);
        halves[1].copy_from_slice(&self.0[HALF + start..][..N]);
        halves
    }
}

/// Multiplies each of `rows` by at most [`BLOCK`] panels, into its element of `sums`.
pub(crate) type Kernel<L> = fn(panels: &[Vec<L>], rows: &[&[f32]], sums: &mut [Sums]);

/// The kernels that this processor can run, fastest first.
#[allow(unsafe_code, reason = "calls code for an instruction set, once the processor is known to have it")]
pub(crate) fn available<L: Line>() -> impl Iterator<Item = Kernel<L>> {
    let kernels: &[(bool, Kernel<L>)] = &[
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the filter below drops it unless the feature was detected.
        (is_x86_feature_detected!("avx512f"), |panels, rows, sums| unsafe { avx512(panels, rows, sums) }),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above.
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"), |panels, rows, sums| unsafe {
            avx2(panels, rows, sums)
        }),
        (true, block::<L, 4, { cfg!(target_arch = "aarch64") }>),
    ];
    Vec::from(kernels).into_iter().filter_map(|(is_detected, kernel)| is_detected.then_some(kernel))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
fn avx512<L: Line>(panels: &[Vec<L>], rows: &[&[f32]], sums: &mut [Sums]) {
    block::<L, 16, true>(panels, rows, sums);
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn avx2<L: Line>(panels: &[Vec<L>], rows: &[&[f32]], sums: &mut [Sums]) {
    block::<L, 8, true>(panels, rows, sums);
}

/// For vectors of `N` lanes. Without an instruction for it, a `FUSED` multiply-add is very slow.
#[inline(always)]
fn block<L: Line, const N: usize, const FUSED: bool>(panels: &[Vec<L>], rows: &[&[f32]], sums: &mut [Sums]) {
    if rows.len() == 1 {
        // Bound by memory, which delivers more when it is read in several places at once.
        tiles::<L, N, FUSED, 1, 4>(panels, rows, sums);
    } else {
        // Bound by arithmetic. Twelve vectors of sums leave room in sixteen registers.
        tiles::<L, N, FUSED, 6, 1>(panels, rows, sums);
    }
}

/// Covers the block with tiles of `ROWS` rows and `STRIPS` strips, where a strip is the two vectors of
/// outputs that [`Line::halves`] gives. A tile that overhangs an edge repeats the last row or strip.
#[inline(always)]
fn tiles<L: Line, const N: usize, const FUSED: bool, const ROWS: usize, const STRIPS: usize>(
    panels: &[Vec<L>],
    rows: &[&[f32]],
    sums: &mut [Sums],
) {
    let strips = panels.len() * HALF / N;
    for first in (0..strips).step_by(STRIPS) {
        let places: [_; STRIPS] =
            from_fn(|strip| (first + strip).min(strips - 1) * N).map(|at| (at / HALF, at % HALF));
        for (rows, sums) in rows.chunks(ROWS).zip(sums.chunks_mut(ROWS)) {
            let found = tile::<L, N, FUSED, ROWS, STRIPS>(
                places.map(|(panel, start)| (&panels[panel][..], start)),
                from_fn(|row| rows[row.min(rows.len() - 1)]),
            );
            for (sums, found) in sums.iter_mut().zip(&found) {
                for (&(panel, start), [low, high]) in places.iter().zip(found) {
                    sums[panel][start..][..N].copy_from_slice(low);
                    sums[panel][HALF + start..][..N].copy_from_slice(high);
                }
            }
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "loops of a constant length are what becomes vector code")]
fn tile<L: Line, const N: usize, const FUSED: bool, const ROWS: usize, const STRIPS: usize>(
    mut strips: [(&[L], usize); STRIPS],
    mut rows: [&[f32]; ROWS],
) -> [[[[f32; N]; 2]; STRIPS]; ROWS] {
    // Cut to one length here, so that the loop checks no bounds.
    let inputs = rows[0].len();
    for row in &mut rows {
        *row = &row[..inputs];
    }
    for (lines, _) in &mut strips {
        *lines = &lines[..inputs];
    }
    let mut sums = [[[[0.0; N]; 2]; STRIPS]; ROWS];
    for input in 0..inputs {
        for strip in 0..STRIPS {
            let (lines, start) = strips[strip];
            let [low, high] = lines[input].halves::<N>(start);
            for row in 0..ROWS {
                let [low_sums, high_sums] = sums[row][strip];
                let factor = rows[row][input];
                sums[row][strip] = [
                    add_scaled::<N, FUSED>(low_sums, low, factor),
                    add_scaled::<N, FUSED>(high_sums, high, factor),
                ];
            }
        }
    }
    // Were `sums` itself returned, the loop would keep a part of it in memory.
    let mut found = [[[[0.0; N]; 2]; STRIPS]; ROWS];
    for row in 0..ROWS {
        for strip in 0..STRIPS {
            found[row][strip] = sums[row][strip];
        }
    }
    found
}

#[inline(always)]
fn add_scaled<const N: usize, const FUSED: bool>(
    mut sums: [f32; N],
    weights: [f32; N],
    factor: f32,
) -> [f32; N] {
    for lane in 0..N {
        sums[lane] = if FUSED {
            weights[lane].mul_add(factor, sums[lane])
        } else {
            weights[lane] * factor + sums[lane]
        };
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Small integers, whose products and sums are exact in every format.
    fn agrees_with_plain_sums<L: Line>(line: fn([f32; PANEL]) -> L) {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let panels = random.usize(1..=BLOCK);
            let rows = random.usize(1..15);
            let inputs = random.usize(1..40);
            let mut numbers = |count| (0..count).map(|_| f32::from(random.i8(..))).collect::<Vec<_>>();
            let weights: Vec<_> = (0..panels * PANEL).map(|_| numbers(inputs)).collect();
            let rows: Vec<_> = (0..rows).map(|_| numbers(inputs)).collect();
            let rows: Vec<_> = rows.iter().map(Vec::as_slice).collect();
            let packed: Vec<Vec<_>> = (weights.chunks(PANEL))
                .map(|panel| (0..inputs).map(|input| line(from_fn(|output| panel[output][input]))).collect())
                .collect();
            for kernel in available() {
                let mut sums = vec![Sums::default(); rows.len()];
                kernel(&packed, &rows, &mut sums);
                for (row, sums) in rows.iter().zip(&sums) {
                    let dot = |weights: &Vec<f32>| weights.iter().zip(*row).map(|(a, b)| a * b).sum();
                    assert_eq!(sums[..panels].as_flattened(), weights.iter().map(dot).collect::<Vec<f32>>());
                }
            }
        }
    }

    #[test]
    fn every_kernel_of_this_processor_and_the_portable_one_are_right() {
        agrees_with_plain_sums(Wide);
        agrees_with_plain_sums(|weights| Narrow::from_bits(|at| half::bf16::from_f32(weights[at]).to_bits()));
    }
}

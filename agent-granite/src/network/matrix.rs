//! A linear map, laid out for the kernels.

use rayon::prelude::*;

use super::kernel::{self, BLOCK, Line, PANEL, Sums, Wide};

#[derive(Clone)]
pub(crate) struct Matrix<L> {
    /// A line for each input. The last panel may have room to spare.
    pub(crate) panels: Vec<Vec<L>>,
    pub(crate) outputs: usize,
}

impl<L: Line> Matrix<L> {
    /// Maps each row of `rows`, which follow one another, to a row of outputs.
    pub(crate) fn apply(&self, rows: &[f32]) -> Vec<f32> {
        let rows: Vec<_> = rows.chunks(self.panels[0].len()).collect();
        let kernel = kernel::available().next().expect("the portable kernel runs anywhere");
        let mut blocks = vec![Sums::default(); self.panels.len().div_ceil(BLOCK) * rows.len()];
        (self.panels.par_chunks(BLOCK).zip(blocks.par_chunks_mut(rows.len())))
            .for_each(|(panels, sums)| kernel(panels, &rows, sums));

        let mut outputs = Vec::with_capacity(rows.len() * self.outputs + BLOCK * PANEL);
        for row in 0..rows.len() {
            for sums in blocks[row..].iter().step_by(rows.len()) {
                outputs.extend_from_slice(sums.as_flattened());
            }
            outputs.truncate((row + 1) * self.outputs);
        }
        outputs
    }

    /// The weights from every input to one output.
    pub(crate) fn weights_of(&self, output: usize) -> Vec<f32> {
        self.panels[output / PANEL].iter().map(|line| line.get(output % PANEL)).collect()
    }
}

/// Attention's keys grow by an output for each token, and its values by an input.
impl Matrix<Wide> {
    pub(crate) fn without_inputs(outputs: usize) -> Self {
        Self { panels: vec![Vec::new(); outputs.div_ceil(PANEL)], outputs }
    }

    pub(crate) fn push_output(&mut self, weights: &[f32]) {
        self.panels.resize_with(self.outputs / PANEL + 1, || vec![Wide::default(); weights.len()]);
        for (line, weight) in self.panels[self.outputs / PANEL].iter_mut().zip(weights) {
            line.0[self.outputs % PANEL] = *weight;
        }
        self.outputs += 1;
    }

    pub(crate) fn push_input(&mut self, weights: &[f32]) {
        for (panel, weights) in self.panels.iter_mut().zip(weights.chunks(PANEL)) {
            let mut line = Wide::default();
            line.0[..weights.len()].copy_from_slice(weights);
            panel.push(line);
        }
    }

    pub(crate) fn first_outputs(&self, outputs: usize) -> Self {
        Self { panels: self.panels[..outputs.div_ceil(PANEL)].to_vec(), outputs }
    }

    pub(crate) fn first_inputs(&self, inputs: usize) -> Self {
        Self { panels: self.panels.iter().map(|panel| panel[..inputs].to_vec()).collect(), ..*self }
    }
}

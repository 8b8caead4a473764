//! Reads matrices from a safetensors file, a piece at a time so that no second copy is held.

use std::array::from_fn;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use half::f16;
use rayon::prelude::*;
use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::kernel::{Narrow, PANEL, Wide};
use super::matrix::Matrix;
use crate::Fault;

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
const PANELS_AT_ONCE: usize = 32;

/// A matrix in the smallest form that loses nothing.
pub(crate) enum Weights {
    Narrow(Matrix<Narrow>),
    Wide(Matrix<Wide>),
}

impl Weights {
    pub(crate) fn apply(&self, rows: &[f32]) -> Vec<f32> {
        match self {
            Self::Narrow(matrix) => matrix.apply(rows),
            Self::Wide(matrix) => matrix.apply(rows),
        }
    }

    pub(crate) fn of(&self, output: usize) -> Vec<f32> {
        match self {
            Self::Narrow(matrix) => matrix.weights_of(output),
            Self::Wide(matrix) => matrix.weights_of(output),
        }
    }
}

pub(crate) struct WeightsFile {
    file: File,
    header: Metadata,
    data_start: u64,
}

impl WeightsFile {
    pub(crate) fn open(path: &Path) -> Result<Self, Fault> {
        Self::read_header(File::open(path)?)
            .map_err(|fault| format!("it is damaged, so delete it and fetch it again: {fault}").into())
    }

    fn read_header(mut file: File) -> Result<Self, Fault> {
        let mut length = [0; 8];
        file.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length);
        let size = file.metadata()?.len();
        if length > size.min(MAX_HEADER_BYTES) {
            return Err("it does not start with a safetensors header".into());
        }
        let mut header = vec![0; length as usize];
        file.read_exact(&mut header)?;
        let header: Metadata = serde_json::from_slice(&header)?;
        let data_start = file.stream_position()?;
        let announced = data_start.saturating_add(header.data_len() as u64);
        if size != announced {
            return Err(format!("it has {size} bytes instead of {announced}").into());
        }
        Ok(Self { file, header, data_start })
    }

    pub(crate) fn vector(&mut self, name: &str, length: usize) -> Result<Vec<f32>, Fault> {
        Ok(self.tensor(name, &[length], 1, length)?.of(0))
    }

    pub(crate) fn matrix(&mut self, name: &str, outputs: usize, inputs: usize) -> Result<Weights, Fault> {
        self.tensor(name, &[outputs, inputs], outputs, inputs)
    }

    fn tensor(
        &mut self,
        name: &str,
        shape: &[usize],
        outputs: usize,
        inputs: usize,
    ) -> Result<Weights, Fault> {
        let name = format!("model.{name}.weight");
        let info = self.header.info(&name).ok_or_else(|| format!("it has no tensor {name}"))?;
        if info.shape != shape {
            return Err(
                format!("{name} has the shape {:?}, and config.json says {shape:?}", info.shape).into()
            );
        }
        self.file.seek(SeekFrom::Start(self.data_start + info.data_offsets.0 as u64))?;
        Ok(match info.dtype {
            Dtype::BF16 => Weights::Narrow(self.pack(outputs, inputs, |line| {
                Narrow::from_bits(|output| u16::from_le_bytes(line[output]))
            })?),
            Dtype::F16 => {
                Weights::Wide(self.pack(outputs, inputs, |line| {
                    Wide(line.map(|bytes| f16::from_le_bytes(bytes).to_f32()))
                })?)
            }
            Dtype::F32 => {
                Weights::Wide(self.pack(outputs, inputs, |line| Wide(line.map(f32::from_le_bytes)))?)
            }
            other => return Err(format!("{name} is in {other:?}, and only BF16, F16 and F32 can run").into()),
        })
    }

    /// The file has one output's weights after another, and a panel has them side by side.
    fn pack<L: Send, const BYTES: usize>(
        &mut self,
        outputs: usize,
        inputs: usize,
        line: impl Fn([[u8; BYTES]; PANEL]) -> L + Sync,
    ) -> Result<Matrix<L>, Fault> {
        let mut panels = Vec::new();
        let mut piece = Vec::new();
        for first in (0..outputs).step_by(PANELS_AT_ONCE * PANEL) {
            piece.resize((outputs - first).min(PANELS_AT_ONCE * PANEL) * inputs, [0; BYTES]);
            self.file.read_exact(piece.as_flattened_mut())?;
            panels.par_extend(piece.par_chunks(PANEL * inputs).map(|panel| {
                let weight =
                    |output, input| panel.get(output * inputs + input).copied().unwrap_or([0; BYTES]);
                (0..inputs).map(|input| line(from_fn(|output| weight(output, input)))).collect::<Vec<_>>()
            }));
        }
        Ok(Matrix { panels, outputs })
    }
}

//! Devices' work, against independent figures, Ascend's own summary, and the faults that the simulator plants.

mod ascend;
mod findings;
mod nsight;
mod oracles;
mod support;
mod views;

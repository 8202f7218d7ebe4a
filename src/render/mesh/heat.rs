//! The loads of the blocks in view, and of the links between them.

use std::ops::Range;

use tracedrop_base::mesh::{Link, Part, Tile};
use tracedrop_protocol::mesh::LinkLoads;

use super::layout::{BLOCK_PARTS, MeshLayout};

/// Of one link, or of several together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    pub flits: f64,
    /// With its flits. It sets the colour, so that merging never hides a saturated link.
    pub busiest: Option<(Link, f64)>,
}

impl Load {
    fn add(&mut self, link: Link, flits: f64) {
        self.flits += flits;
        if flits > self.most() {
            self.busiest = Some((link, flits));
        }
    }

    pub fn most(&self) -> f64 {
        self.busiest.map_or(0.0, |(_, flits)| flits)
    }
}

#[derive(Clone, Default)]
struct Block {
    /// Of every link that leaves one of its switches.
    sent: Load,
    leaving: [Load; 4],
    /// The flits of the busiest link in each part, row by row.
    parts: [f64; (BLOCK_PARTS * BLOCK_PARTS) as usize],
}

pub struct Heat {
    pub layout: MeshLayout,
    /// Of one link.
    pub capacity: f64,
    pub(super) rows: Range<u16>,
    pub(super) columns: Range<u16>,
    blocks: Vec<Block>,
}

fn direction(Link { source, target }: Link) -> usize {
    2 * usize::from(source.row == target.row) + usize::from(source < target)
}

impl Heat {
    pub fn new(layout: MeshLayout, loads: &LinkLoads) -> Self {
        let ((rows, columns), side) = (layout.visible(), layout.side);
        let mut heat = Self {
            layout,
            capacity: loads.capacity,
            blocks: vec![Block::default(); rows.len() * columns.len()],
            rows,
            columns,
        };
        for &(link, flits) in &loads.links {
            let Some(place) = heat.place(link.source.block(side)) else { continue };
            let block = &mut heat.blocks[place];
            block.sent.add(link, flits);
            if link.source.block(side) != link.target.block(side) {
                block.leaving[direction(link)].add(link, flits);
            }
            let part = link.source.block(side.div_ceil(BLOCK_PARTS));
            let across = side.min(BLOCK_PARTS);
            let part = &mut block.parts[usize::from(part.row % across * BLOCK_PARTS + part.column % across)];
            *part = part.max(flits);
        }
        heat
    }

    fn place(&self, block: Tile) -> Option<usize> {
        (self.rows.contains(&block.row) && self.columns.contains(&block.column)).then(|| {
            usize::from(block.row - self.rows.start) * self.columns.len()
                + usize::from(block.column - self.columns.start)
        })
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = Tile> {
        self.rows.clone().flat_map(|row| self.columns.clone().map(move |column| Tile::new(row, column)))
    }

    /// `part` is a block, or a link between blocks.
    pub fn load(&self, part: Part) -> Load {
        let block = self.place(part.tile()).map(|place| &self.blocks[place]);
        block.map_or(Load::default(), |block| match part {
            Part::Switch(_) => block.sent,
            Part::Link(link) => block.leaving[direction(link)],
        })
    }

    /// The flits of the busiest link in one of the [`BLOCK_PARTS`]² parts of `block`; `None` beyond the mesh's edge.
    pub(super) fn in_part(&self, block: Tile, part: Tile) -> Option<f64> {
        let side = self.layout.side;
        let first = |block: u16, part: u16| block * side + part * side / BLOCK_PARTS;
        let exists = self.layout.mesh.contains(Tile::new(first(block.row, part.row), first(block.column, part.column)));
        let part = part.block(BLOCK_PARTS.div_ceil(side));
        Some(
            self.blocks[self.place(block).filter(|_| exists)?].parts[usize::from(part.row * BLOCK_PARTS + part.column)],
        )
    }
}

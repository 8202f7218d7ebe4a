//! Tiles, and the directed links between neighbours.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A switch and the components around it. It displays as `[row][column]`, as Akita names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tile {
    pub row: u16,
    pub column: u16,
}

impl Tile {
    pub const fn new(row: u16, column: u16) -> Self {
        Self { row, column }
    }

    /// The hops of a shortest route.
    pub fn distance(self, other: Self) -> u32 {
        u32::from(self.row.abs_diff(other.row)) + u32::from(self.column.abs_diff(other.column))
    }

    /// The block that holds it, when blocks are `side` tiles across.
    pub fn block(self, side: u16) -> Self {
        Self::new(self.row / side, self.column / side)
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "[{}][{}]", self.row, self.column)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Link {
    pub source: Tile,
    pub target: Tile,
}

impl Link {
    /// `None` unless the tiles are neighbours.
    pub fn between(source: Tile, target: Tile) -> Option<Self> {
        (source.distance(target) == 1).then_some(Self { source, target })
    }

    /// The first link that `text` displays.
    pub fn named_in(text: &str) -> Option<Self> {
        let mut numbers = text.split('[').skip(1).map(|rest| rest.split_once(']')?.0.parse().ok());
        let mut tile = || Some(Tile::new(numbers.next()??, numbers.next()??));
        Self::between(tile()?, tile()?)
    }

    pub fn reversed(self) -> Self {
        Self { source: self.target, target: self.source }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} → {}", self.source, self.target)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Part {
    Link(Link),
    /// The links that leave a switch.
    Switch(Tile),
}

impl Part {
    /// The switch, or the one that the link leaves.
    pub fn tile(self) -> Tile {
        let (Self::Switch(tile) | Self::Link(Link { source: tile, .. })) = self;
        tile
    }

    pub fn reversed(self) -> Self {
        if let Self::Link(link) = self { Self::Link(link.reversed()) } else { self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MeshSize {
    /// Columns.
    pub width: u16,
    /// Rows.
    pub height: u16,
}

impl MeshSize {
    pub const LONGEST_SIDE: u16 = 1024;

    pub fn new(width: i64, height: i64) -> Option<Self> {
        let side = |side| u16::try_from(side).ok().filter(|side| (1..=Self::LONGEST_SIDE).contains(side));
        Some(Self { width: side(width)?, height: side(height)? })
    }

    pub fn tile_count(self) -> u32 {
        u32::from(self.width) * u32::from(self.height)
    }

    pub fn contains(self, tile: Tile) -> bool {
        tile.row < self.height && tile.column < self.width
    }

    pub fn covers(self, other: Self) -> bool {
        other.width <= self.width && other.height <= self.height
    }

    pub fn including(self, tile: Tile) -> Self {
        Self { width: self.width.max(tile.column + 1), height: self.height.max(tile.row + 1) }
    }

    /// The mesh of blocks that are `side` tiles across; those at the far edges may be smaller.
    pub fn blocks(self, side: u16) -> Self {
        Self { width: self.width.div_ceil(side), height: self.height.div_ceil(side) }
    }

    /// The node id of `meshmetrics` and SQL.
    pub fn id(self, tile: Tile) -> u32 {
        u32::from(tile.row) * u32::from(self.width) + u32::from(tile.column)
    }

    pub fn tile(self, id: i64) -> Option<Tile> {
        let width = i64::from(self.width);
        (0..self.tile_count().into()).contains(&id).then(|| Tile::new((id / width) as u16, (id % width) as u16))
    }

    /// By id.
    pub fn tiles(self) -> impl Iterator<Item = Tile> {
        (0..self.height).flat_map(move |row| (0..self.width).map(move |column| Tile::new(row, column)))
    }

    /// In the order of the tracer's files: pairs down the columns, then pairs along the rows.
    pub fn links(self) -> impl Iterator<Item = Link> {
        let from = move |rows, columns| {
            self.tiles().filter_map(move |target| {
                let source = Tile::new(target.row.checked_sub(rows)?, target.column.checked_sub(columns)?);
                Some(Link { source, target })
            })
        };
        from(1, 0).chain(from(0, 1)).flat_map(|link| [link, link.reversed()])
    }

    pub fn link_count(self) -> u32 {
        2 * (2 * self.tile_count() - u32::from(self.width) - u32::from(self.height))
    }

    pub fn links_from(self, source: Tile) -> impl Iterator<Item = Link> {
        [(-1, 0), (0, -1), (0, 1), (1, 0)].into_iter().filter_map(move |(rows, columns)| {
            let target = Tile::new(source.row.checked_add_signed(rows)?, source.column.checked_add_signed(columns)?);
            self.contains(target).then_some(Link { source, target })
        })
    }
}

impl fmt::Display for MeshSize {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}x{}", self.width, self.height)
    }
}

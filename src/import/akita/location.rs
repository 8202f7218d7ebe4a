//! What the name of a component, such as `GPU1.SW[0][2][0].Top`, says of its place in the mesh.

use tracedrop_base::mesh::{Link, MeshSize, Tile};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place<'a> {
    pub tile: Option<Tile>,
    /// For a switch or an endpoint, the network's name and the layer.
    pub plane: Option<(&'a str, u16)>,
    /// In its true direction.
    pub link: Option<Link>,
}

pub fn place(location: &str) -> Place<'_> {
    let mut offset = 0;
    let mut nodes = location.split('.').filter_map(|part| {
        let network = &location[..offset];
        offset += part.len() + 1;
        let (name, tile, layer) = node(part)?;
        Some((tile, (name != "Tile").then_some((network, layer))))
    });
    let Some((tile, plane)) = nodes.next() else { return Place::default() };
    // A link is named after its receiver first.
    let link = nodes.next().and_then(|(sender, _)| Link::between(sender, tile));
    Place { tile: Some(link.map_or(tile, |link| link.source)), plane, link }
}

/// Reads `SW[row][column][layer]`, or the older `SW_row_column_layer`.
fn node(part: &str) -> Option<(&str, Tile, u16)> {
    let mut words = part.split(['[', ']', '_']).filter(|word| !word.is_empty());
    let name = words.next().filter(|name| ["SW", "EP", "Tile"].contains(name))?;
    let mut number = || words.next()?.parse().ok().filter(|&number| number < MeshSize::LONGEST_SIDE);
    Some((name, Tile::new(number()?, number()?), number().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_run_from_the_second_switch_to_the_first() {
        let link = Link::between(Tile::new(0, 1), Tile::new(0, 2));
        assert_eq!(place("GPU1.SW[0][2][0].Top.GPU1.SW[0][1][0].Bottom").link, link);
        assert_eq!(place("Node.GPU1.SW_0_2_0.Top.Node.GPU1.SW_0_1_0.Bottom").link, link);
        assert_eq!(place("GPU1.SW[0][2][0].Top.GPU1.SW[0][0][0].Bottom").link, None);
        assert_eq!(place("GPU1.Tile[03][10].CU"), Place { tile: Some(Tile::new(3, 10)), ..Place::default() });
        assert_eq!(place("GPU1.L2[3]"), Place::default());
    }
}

//! [`Surface`] as an SVG file.

use crate::{Align, Color, Point, Rect, Size, Surface, TextStyle};

pub struct SvgSurface {
    size: Size,
    elements: String,
}

impl SvgSurface {
    pub fn new(size: Size, background: Color) -> Self {
        let mut surface = Self { size, elements: String::new() };
        surface.fill_rect(Rect::new(0.0, 0.0, size.width, size.height), background);
        surface
    }

    pub fn finish(self) -> String {
        let Size { width, height } = self.size;
        let size = format!(r#"width="{width}" height="{height}" viewBox="0 0 {width} {height}""#);
        let font = r#"font-family="Helvetica, Arial, sans-serif""#;
        format!("<svg xmlns=\"http://www.w3.org/2000/svg\" {size} {font}>\n{}</svg>\n", self.elements)
    }

    /// Draws all of `part` with its corner at `at`.
    pub fn place(&mut self, part: Self, at: Point) {
        let Size { width, height } = part.size;
        self.add(&format!("<svg {}>\n{}</svg>", place(Rect::new(at.x, at.y, width, height)), part.elements));
    }

    fn add(&mut self, element: &str) {
        self.elements.extend([element, "\n"]);
    }
}

/// For an element's content or an attribute in double quotes.
pub fn escaped(text: &str) -> String {
    // XML has no way to write these at all.
    let legal = text.replace(
        |character: char| {
            (character.is_control() && !character.is_ascii_whitespace())
                || character == '\x0c'
                || matches!(character, '\u{fffe}' | '\u{ffff}')
        },
        " ",
    );
    legal.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn place(Rect { x, y, width, height }: Rect) -> String {
    format!(r#"x="{x:.1}" y="{y:.1}" width="{:.1}" height="{:.1}""#, width.max(0.5), height.max(0.5))
}

fn paint(attribute: &str, color: Color) -> String {
    // Not every reader of SVG knows colours with an alpha.
    match color.0[3] {
        u8::MAX => format!(r#"{attribute}="{color}""#),
        alpha => {
            format!(r#"{attribute}="{}" {attribute}-opacity="{:.2}""#, color.with_alpha(1.0), f64::from(alpha) / 255.0)
        }
    }
}

fn listed(points: &[Point]) -> String {
    points.iter().map(|Point { x, y }| format!("{x:.1},{y:.1} ")).collect()
}

impl Surface for SvgSurface {
    fn size(&self) -> Size {
        self.size
    }

    fn pixel_ratio(&self) -> f64 {
        1.0
    }

    fn fill_rect(&mut self, rect: Rect, color: Color) {
        self.add(&format!("<rect {} {}/>", place(rect), paint("fill", color)));
    }

    fn fill_polygon(&mut self, points: &[Point], color: Color) {
        self.add(&format!(r#"<polygon points="{}" {}/>"#, listed(points), paint("fill", color)));
    }

    fn stroke_line(&mut self, points: &[Point], color: Color, width: f64) {
        let (points, stroke) = (listed(points), paint("stroke", color));
        self.add(&format!(r#"<polyline points="{points}" fill="none" {stroke} stroke-width="{width}"/>"#));
    }

    fn text(&mut self, text: &str, at: Point, TextStyle { color, size, align }: TextStyle) {
        let anchor = match align {
            Align::Left => "",
            Align::Center => r#" text-anchor="middle""#,
            Align::Right => r#" text-anchor="end""#,
        };
        let (x, y, fill, text) = (at.x, at.y + size * 0.35, paint("fill", color), escaped(text));
        self.add(&format!(r#"<text x="{x:.1}" y="{y:.1}" font-size="{size}" {fill}{anchor}>{text}</text>"#));
    }

    /// The reader's font is unknown, so this errs on the wide side.
    fn char_width(&mut self, character: char) -> f64 {
        match character {
            'i' | 'j' | 'l' | 't' | 'f' | '.' | ',' | ':' | '/' | ' ' | '(' | ')' => 0.34,
            'A'..='Z' | 'm' | 'w' => 0.8,
            _ if character.is_ascii() => 0.58,
            _ => 1.0,
        }
    }

    fn push_clip(&mut self, rect: Rect) {
        // Named by its place, so that the clips of two pictures in one file cannot be confused.
        let (id, place) = (format!("{:.0}_{:.0}_{:.0}_{:.0}", rect.x, rect.y, rect.width, rect.height), place(rect));
        self.add(&format!(r#"<clipPath id="clip{id}"><rect {place}/></clipPath><g clip-path="url(#clip{id})">"#));
    }

    fn pop_clip(&mut self) {
        self.add("</g>");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let mut surface = SvgSurface::new(Size { width: 10.0, height: 10.0 }, Color::hex(0));
        surface.text("</text><script>&\0", Point::default(), TextStyle::label(Color::hex(0)));
        assert!(surface.finish().contains(">&lt;/text&gt;&lt;script&gt;&amp; </text>"));
    }
}

//! [`Surface`] on a 2D canvas. Crossing into JavaScript is the cost, so styles are set only when they change, and
//! strings and character widths cross once.

use js_sys::JsString;
use rustc_hash::FxHashMap;
use sycamore::prelude::{document, window};
use tracedrop_render::surface::column_rects;
use tracedrop_render::{Align, Color, Point, Rect, Size, Surface, TextStyle};
use wasm_bindgen::Clamped;
use wasm_bindgen::prelude::*;
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement};

const MOST_CACHED_STRINGS: usize = 8192;
/// More are quicker to paint as pixels.
const MOST_COLUMN_RECTS: usize = 300;

#[wasm_bindgen]
extern "C" {
    /// The same context, taking strings that are already JavaScript's.
    #[wasm_bindgen(extends = CanvasRenderingContext2d)]
    type Context;
    #[wasm_bindgen(method, js_name = fillText)]
    fn fill_cached_text(this: &Context, text: &JsString, x: f64, y: f64);
    #[wasm_bindgen(method, setter = fillStyle)]
    fn set_cached_fill(this: &Context, color: &JsString);
    #[wasm_bindgen(method, js_name = putImageData)]
    fn put_pixels(this: &Context, pixels: &Pixels, x: u32, y: u32);

    #[wasm_bindgen(js_name = ImageData)]
    type Pixels;
    #[wasm_bindgen(constructor, js_class = "ImageData")]
    fn new(bytes: Clamped<&[u8]>, width: u32) -> Pixels;
}

pub struct CanvasSurface {
    canvas: HtmlCanvasElement,
    context: Context,
    /// Holds pixels that were painted here, on their way to the canvas.
    image: (HtmlCanvasElement, Context),
    size: Size,
    ratio: f64,
    family: String,
    fill: Option<Color>,
    font: Option<(f64, Align)>,
    colors: FxHashMap<Color, JsString>,
    strings: FxHashMap<String, JsString>,
    /// 0 until measured.
    ascii_widths: [f64; 128],
    other_widths: FxHashMap<char, f64>,
}

fn context_of(canvas: &HtmlCanvasElement) -> Context {
    canvas.get_context("2d").ok().flatten().expect("a new canvas has a 2D context").unchecked_into()
}

impl CanvasSurface {
    pub fn new(canvas: HtmlCanvasElement) -> Self {
        let style = window().get_computed_style(&canvas).ok().flatten();
        let family = style.and_then(|style| style.get_property_value("font-family").ok());
        let image: HtmlCanvasElement = document().create_element("canvas").expect("a legal name").unchecked_into();
        Self {
            context: context_of(&canvas),
            canvas,
            image: (image.clone(), context_of(&image)),
            size: Size::default(),
            ratio: 1.0,
            family: family.filter(|family| !family.is_empty()).unwrap_or_else(|| "system-ui".to_owned()),
            fill: None,
            font: None,
            colors: FxHashMap::default(),
            strings: FxHashMap::default(),
            ascii_widths: [0.0; 128],
            other_widths: FxHashMap::default(),
        }
    }

    /// Starts a frame on a clear canvas.
    pub fn begin(&mut self, size: Size, ratio: f64) {
        let (width, height) = ((size.width * ratio).round() as u32, (size.height * ratio).round() as u32);
        if (width, height) != (self.canvas.width(), self.canvas.height()) {
            self.canvas.set_width(width);
            self.canvas.set_height(height);
        }
        (self.size, self.ratio, self.fill, self.font) = (size, ratio, None, None);
        self.context.set_transform(ratio, 0.0, 0.0, ratio, 0.0, 0.0).unwrap_or_default();
        self.context.clear_rect(0.0, 0.0, size.width + 1.0, size.height + 1.0);
        self.context.set_text_baseline("alphabetic");
        self.context.set_line_join("round");
        self.context.set_image_smoothing_enabled(false);
        if self.strings.len() + self.colors.len() > MOST_CACHED_STRINGS {
            self.strings.clear();
            self.colors.clear();
        }
    }

    fn snap(&self, coordinate: f64) -> f64 {
        (coordinate * self.ratio).round() / self.ratio
    }

    fn snapped(&self, rect: Rect) -> Rect {
        let (x, y, pixel) = (self.snap(rect.x), self.snap(rect.y), 1.0 / self.ratio);
        Rect::new(x, y, (self.snap(rect.right()) - x).max(pixel), (self.snap(rect.bottom()) - y).max(pixel))
    }

    fn set_fill(&mut self, color: Color) {
        if self.fill.replace(color) != Some(color) {
            self.context.set_cached_fill(self.colors.entry(color).or_insert_with(|| color.to_string().into()));
        }
    }

    fn set_font(&mut self, size: f64, align: Align) {
        if self.font.replace((size, align)) != Some((size, align)) {
            self.context.set_font(&format!("{size}px {}", self.family));
            self.context.set_text_align(match align {
                Align::Left => "left",
                Align::Center => "center",
                Align::Right => "right",
            });
        }
    }

    fn trace(&self, points: &[Point]) {
        self.context.begin_path();
        points.iter().for_each(|point| self.context.line_to(point.x, point.y));
    }

    fn load_image(&self, width: usize, pixels: &[[u8; 4]]) {
        let ((image, context), width, height) = (&self.image, width as u32, (pixels.len() / width) as u32);
        if image.width() < width || image.height() < height {
            image.set_width(image.width().max(width));
            image.set_height(image.height().max(height));
        }
        context.put_pixels(&Pixels::new(Clamped(pixels.as_flattened()), width), 0, 0);
    }

    /// Stretches a `part` of the loaded image over `area`.
    fn draw_image(&self, part: Rect, area: Rect) {
        let Rect { x, y, width, height } = self.snapped(area);
        self.context
            .draw_image_with_html_canvas_element_and_sw_and_sh_and_dx_and_dy_and_dw_and_dh(
                &self.image.0,
                part.x,
                part.y,
                part.width,
                part.height,
                x,
                y,
                width,
                height,
            )
            .unwrap_or_default();
    }

    fn measure(&mut self, character: char) -> f64 {
        // Hinting changes the widths of small text, so they are measured at the size that is most used.
        let TextStyle { size, align, .. } = TextStyle::label(Color::CLEAR);
        self.set_font(size, align);
        self.context.measure_text(character.encode_utf8(&mut [0; 4])).map_or(1.0, |metrics| metrics.width() / size)
    }
}

impl Surface for CanvasSurface {
    fn size(&self) -> Size {
        self.size
    }

    fn pixel_ratio(&self) -> f64 {
        self.ratio
    }

    fn fill_rect(&mut self, rect: Rect, color: Color) {
        self.set_fill(color);
        let Rect { x, y, width, height } = self.snapped(rect);
        self.context.fill_rect(x, y, width, height);
    }

    fn fill_polygon(&mut self, points: &[Point], color: Color) {
        self.set_fill(color);
        self.trace(points);
        self.context.fill();
    }

    fn stroke_line(&mut self, points: &[Point], color: Color, width: f64) {
        self.context.set_stroke_style_str(&color.to_string());
        self.context.set_line_width(width);
        self.trace(points);
        self.context.stroke();
    }

    fn text(&mut self, text: &str, at: Point, style: TextStyle) {
        self.set_fill(style.color);
        self.set_font(style.size, style.align);
        if !self.strings.contains_key(text) {
            self.strings.insert(text.to_owned(), text.into());
        }
        // Capitals are about 0.7 font sizes high in every system font, while fonts disagree on where the middle is.
        self.context.fill_cached_text(&self.strings[text], self.snap(at.x), self.snap(at.y + style.size * 0.35));
    }

    fn char_width(&mut self, character: char) -> f64 {
        let known = self.ascii_widths.get(character as usize).or_else(|| self.other_widths.get(&character));
        if let Some(&width) = known.filter(|&&width| width > 0.0) {
            return width;
        }
        let width = self.measure(character).max(f64::MIN_POSITIVE);
        match self.ascii_widths.get_mut(character as usize) {
            Some(slot) => *slot = width,
            None => drop(self.other_widths.insert(character, width)),
        }
        width
    }

    fn push_clip(&mut self, rect: Rect) {
        let Rect { x, y, width, height } = self.snapped(rect);
        self.context.save();
        self.context.begin_path();
        self.context.rect(x, y, width, height);
        self.context.clip();
    }

    fn pop_clip(&mut self) {
        self.context.restore();
        (self.fill, self.font) = (None, None);
    }

    fn fill_strips(&mut self, strips: &[Rect], columns: usize, cells: &[Color]) {
        if !cells.is_empty() {
            self.load_image(columns, &cells.iter().map(|color| color.0).collect::<Vec<_>>());
        }
        for (row, &strip) in strips.iter().enumerate() {
            self.draw_image(Rect::new(0.0, row as f64, columns as f64, 1.0), strip);
        }
    }

    fn fill_columns(&mut self, columns: &[Option<(f64, f64)>], color: Color) {
        if column_rects(columns).nth(MOST_COLUMN_RECTS).is_none() {
            return column_rects(columns).for_each(|rect| self.fill_rect(rect, color));
        }
        let (top, bottom) =
            columns.iter().flatten().fold((self.size.height, 0.0f64), |all, one| (all.0.min(one.0), all.1.max(one.1)));
        let top = top.max(0.0).floor();
        let (width, height) = (columns.len(), (bottom.min(self.size.height) - top).ceil().max(1.0) as usize);
        let mut pixels = vec![Color::CLEAR.0; width * height];
        for (x, &(from, to)) in columns.iter().enumerate().filter_map(|(x, column)| Some((x, column.as_ref()?))) {
            for y in (from - top) as usize..((to - top) as usize).min(height) {
                pixels[y * width + x] = color.0;
            }
        }
        self.load_image(width, &pixels);
        let area = Rect::new(0.0, 0.0, width as f64, height as f64);
        self.draw_image(area, Rect { y: top, ..area });
    }
}

//! Lets `plotters` draw on a [`Surface`], for a chart that is exported.

use std::convert::Infallible;
use std::f64::consts::TAU;

use plotters_backend::{BackendColor, BackendCoord, BackendStyle, DrawingBackend, DrawingErrorKind};

use super::ChartLayout;
use crate::{Color, Point, Rect, Surface, Theme};

/// `plotters` counts in whole pixels, so it gets this many to each of ours.
const FINENESS: f64 = 10.0;
const CORNERS_OF_DOT: u32 = 12;

type Drawn = Result<(), DrawingErrorKind<Infallible>>;

struct OnSurface<'a>(&'a mut dyn Surface);

impl ChartLayout {
    pub fn draw_marks_on(&self, surface: &mut dyn Surface, theme: &Theme) {
        self.draw_marks(OnSurface(surface), FINENESS, theme).expect("a surface cannot fail");
    }
}

fn point((x, y): BackendCoord) -> Point {
    Point::new(f64::from(x) / FINENESS, f64::from(y) / FINENESS)
}

fn color(BackendColor { alpha, rgb: (red, green, blue) }: BackendColor) -> Color {
    Color([red, green, blue, 0]).with_alpha(alpha)
}

/// A chart fills all its rectangles and circles, and writes no text.
impl DrawingBackend for OnSurface<'_> {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        ((self.0.size().width * FINENESS) as u32, (self.0.size().height * FINENESS) as u32)
    }

    fn ensure_prepared(&mut self) -> Drawn {
        Ok(())
    }

    fn present(&mut self) -> Drawn {
        Ok(())
    }

    fn draw_pixel(&mut self, at: BackendCoord, fill: BackendColor) -> Drawn {
        self.draw_rect(at, at, &fill, true)
    }

    fn draw_rect<S: BackendStyle>(
        &mut self,
        corner: BackendCoord,
        opposite: BackendCoord,
        style: &S,
        _: bool,
    ) -> Drawn {
        self.0.fill_rect(Rect::between(point(corner), point(opposite)), color(style.color()));
        Ok(())
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(&mut self, path: I, style: &S) -> Drawn {
        let points: Vec<_> = path.into_iter().map(point).collect();
        self.0.stroke_line(&points, color(style.color()), f64::from(style.stroke_width()) / FINENESS);
        Ok(())
    }

    fn draw_circle<S: BackendStyle>(&mut self, (x, y): BackendCoord, radius: u32, style: &S, _: bool) -> Drawn {
        let corners = (0..CORNERS_OF_DOT).map(|corner| {
            let (sine, cosine) = (TAU * f64::from(corner) / f64::from(CORNERS_OF_DOT)).sin_cos();
            (x + (cosine * f64::from(radius)) as i32, y + (sine * f64::from(radius)) as i32)
        });
        self.fill_polygon(corners, style)
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(&mut self, corners: I, style: &S) -> Drawn {
        self.0.fill_polygon(&corners.into_iter().map(point).collect::<Vec<_>>(), color(style.color()));
        Ok(())
    }
}

//! Viewports, layout, hit testing and drawing, against a small surface trait.

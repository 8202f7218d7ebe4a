//! Curves: counters, tables and slices, reduced for drawing.

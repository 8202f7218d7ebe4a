//! A bar for each request on the time axis, split into its phases.

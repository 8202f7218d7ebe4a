//! The Overview page: what is open at a glance, and the findings of every analysis, the costliest first.

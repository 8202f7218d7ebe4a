//! Turns files into runs: containers, detection by content, and a reader per format.

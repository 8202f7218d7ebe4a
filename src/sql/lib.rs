//! SQLite over the model, the analyses and the users' databases.

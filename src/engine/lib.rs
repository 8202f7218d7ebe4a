//! An open session: takes files, answers requests, caches.

//! Call trees and flame graphs.

//! Ctrl-C, for commands that have something to finish first.

use std::sync::atomic::{AtomicBool, Ordering};

/// The status with which a shell reports a process ended by Ctrl-C.
pub const EXIT_STATUS: u8 = 130;

static REQUESTED: AtomicBool = AtomicBool::new(false);

/// From now on Ctrl-C or a polite kill only sets [`requested`]. A second one ends the process.
/// Engines' processes end with ours either way.
pub fn defer() {
    // This fails only if there is a handler already.
    _ = ctrlc::set_handler(|| {
        if REQUESTED.swap(true, Ordering::Relaxed) {
            std::process::exit(EXIT_STATUS.into());
        }
    });
}

/// Whether the user has asked us to stop.
pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}

//! Reading a file at once or by seeking, for formats whose parts refer to each other in any order.

use std::io::Write;

use tracedrop_model::{Bytes, Problems};

use crate::error::{Error, Result};
use crate::input::Input;
use crate::job::Job;
use crate::window::Window;

const LARGEST_GB: usize = 1;
pub const LARGEST: usize = LARGEST_GB << 30;
const MOST_UNPACKED_GB: u64 = 64;

pub fn too_large() -> Error {
    Error::Unreadable(format!("a file of this format can be at most {LARGEST_GB} GB"))
}

impl Input {
    /// The content for reading by seeking. A compressed file is first unpacked outside our memory; if that fails part
    /// of the way, what came before is kept and `problems` says so.
    pub async fn seekable(&self, job: &Job<'_>, problems: &mut Problems) -> Result<Bytes> {
        if self.layers.is_empty() {
            return Ok(job.digests.watch_bytes(&self.stored));
        }
        job.pace.set_activity(format!("Unpacking {}", self.file_name()));
        let mut window = Window::new(self.stream(job), job);
        let mut spill = job.pace.host().spill()?;
        while window.fill().await {
            if window.offset() > MOST_UNPACKED_GB << 30 {
                return Err(Error::Unreadable(format!("it unpacks to more than {MOST_UNPACKED_GB} GB")));
            }
            spill.write_all(window.bytes())?;
            window.consume(window.bytes().len());
        }
        window.report_damage(problems);
        Ok(spill.finish()?)
    }

    /// The content, without a byte-order mark.
    pub async fn whole(&self, job: &Job<'_>, problems: &mut Problems) -> Result<Vec<u8>> {
        let stored = usize::try_from(self.stored.size()).ok().filter(|&size| size <= LARGEST).ok_or_else(too_large)?;
        let mut window = Window::over_text(self.stream(job), job).await;
        let mut content = Vec::with_capacity(stored);
        while !window.bytes().is_empty() || window.fill().await {
            let length = content.len() + window.bytes().len();
            if length > LARGEST {
                return Err(too_large());
            } else if length > content.capacity() {
                // Doubling from the stored size could take nearly twice the limit.
                content.reserve_exact(length.next_power_of_two() - content.len());
            }
            content.extend_from_slice(window.bytes());
            window.consume(window.bytes().len());
        }
        window.report_damage(problems);
        Ok(content)
    }
}

//! Reading a file at once, for formats whose parts refer to each other in any order.

use tracedrop_model::Problems;

use crate::error::{Error, Result};
use crate::input::Input;
use crate::job::Job;
use crate::window::Window;

const LARGEST_GB: usize = 1;
const LARGEST: usize = LARGEST_GB << 30;

impl Input {
    /// The content, without a byte-order mark.
    pub async fn whole(&self, job: &Job<'_>, problems: &mut Problems) -> Result<Vec<u8>> {
        let too_large = || Error::Unreadable(format!("a file of this format can be at most {LARGEST_GB} GB"));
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

//! Reading a file at once, for formats whose parts refer to each other in any order.

use tracedrop_model::Problems;

use crate::error::{Error, Result};
use crate::input::Input;
use crate::job::Job;
use crate::window::Window;

const LARGEST_MB: usize = 1024;

impl Input {
    /// The content, without a byte-order mark.
    pub async fn whole(&self, job: &Job<'_>, problems: &mut Problems) -> Result<Vec<u8>> {
        let mut window = Window::over_text(self.stream(job), job).await;
        let mut content = Vec::with_capacity(self.stored.size().min((LARGEST_MB << 20) as u64) as usize);
        while !window.bytes().is_empty() || window.fill().await {
            if content.len() + window.bytes().len() > LARGEST_MB << 20 {
                return Err(Error::Unreadable(format!("a file of this format can be at most {LARGEST_MB} MB")));
            }
            content.extend_from_slice(window.bytes());
            window.consume(window.bytes().len());
        }
        window.report_damage(problems);
        Ok(content)
    }
}

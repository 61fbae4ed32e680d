use std::io::{self, IsTerminal};
use std::sync::Once;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use offerline_pipeline::Progress;

const TICK: Duration = Duration::from_millis(120);

/// One line on standard error, and nothing if that is not a terminal.
pub struct Bar {
    bar: ProgressBar,
    ticking: Once,
}

impl Bar {
    pub fn new() -> Self {
        Self { bar: ProgressBar::no_length().with_finish(ProgressFinish::AndClear), ticking: Once::new() }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

impl Progress for Bar {
    fn start(&self, activity: &'static str, total: u64) {
        if !io::stderr().is_terminal() {
            return;
        }
        let template =
            if total > 0 { "{spinner} {msg:16} {bar:30} {percent:>3}%" } else { "{spinner} {msg} {elapsed}" };
        self.bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
        self.bar.set_message(activity);
        self.bar.set_length(total);
        self.bar.set_position(0);
        self.ticking.call_once(|| self.bar.enable_steady_tick(TICK));
    }

    fn advance(&self, amount: u64) {
        self.bar.inc(amount);
    }
}

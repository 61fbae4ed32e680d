use offerline_domain::SupplierId;
use offerline_formats::Input;

use super::lines::PricedList;
use super::order_list::OrderList;
use super::pricing::PricingOptions;
use crate::{Operations, Result};

impl Operations {
    /// Prices a file of articles and quantities. With `skus_of`, its articles are that supplier's SKUs and nothing else.
    pub fn quote(
        &self,
        file: &dyn Input,
        skus_of: Option<&SupplierId>,
        options: &PricingOptions,
    ) -> Result<PricedList> {
        let OrderList { lines, notes } = OrderList::read(&self.grids(file)?)?;
        let mut pricer = self.pricer(options)?;
        let lines = pricer.identify(lines, skus_of)?;
        pricer.price_lines(lines, notes)
    }
}

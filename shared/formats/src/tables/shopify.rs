//! A Shopify export describes a product only in its first row. The rows after it are further variants and pictures.

use super::cells::Cells;
use super::plan::Plan;
use super::row::{Kind, Row};
use crate::Field;

const SHARED: [Field; 5] = [Field::Name, Field::Brand, Field::Category, Field::Description, Field::CharacteristicName];

/// The first row of the product being read.
#[derive(Default)]
pub struct Product(Row);

impl Product {
    /// Gives a variant its product's description. Returns false for a row that only adds a picture.
    pub fn complete(&mut self, plan: &Plan, row: &mut Row) -> bool {
        let (cells, product) = (Cells { plan, row, heading: None }, Cells { plan, row: &self.0, heading: None });
        let is_variant = cells.variants().next().is_some()
            || [Field::Sku, Field::Price].iter().any(|field| !cells.get(*field).is_empty());
        if (is_variant && !cells.get(Field::Name).is_empty()) || cells.get(Field::Handle) != product.get(Field::Handle)
        {
            self.0.clone_from(row);
            return true;
        }
        for column in SHARED.into_iter().flat_map(|field| plan.all(field)) {
            if column < row.width() && row.get(column).is_empty() {
                row.set(column, self.0.get(column), Kind::Text, false);
            }
        }
        is_variant
    }
}

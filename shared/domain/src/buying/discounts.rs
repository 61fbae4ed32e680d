//! The discounts that the tenant has agreed with its suppliers.

use std::collections::HashMap;
use std::rc::Rc;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::plain_name;
use crate::{Description, Number, Text};

/// It holds for the offers that have all that it names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Discount {
    pub supplier: Option<Text>,
    pub brand: Option<Text>,
    pub group: Option<Text>,
    pub percent: Number,
    pub valid_from: Option<Date>,
    /// The last day on which it holds.
    pub valid_to: Option<Date>,
}

/// A supplier, a brand and a group, each empty for any.
type Scope = [Text; 3];

fn scope(supplier: &str, brand: &str, group: &str) -> Scope {
    let lowered = |text: &str| Text::from_str_to_lowercase(text.trim());
    [lowered(supplier), plain_name(brand), lowered(group)]
}

impl Discount {
    /// Two discounts with the same scope and start cannot both hold.
    pub fn identity(&self) -> (Scope, Option<Date>) {
        let [supplier, brand, group] =
            [&self.supplier, &self.brand, &self.group].map(|it| it.as_deref().unwrap_or_default());
        (scope(supplier, brand, group), self.valid_from)
    }
}

/// Those that hold on one day. Of several with one scope, the one that started last.
pub struct Discounts {
    percents: HashMap<Scope, Number>,
    brand_key: BrandKey,
}

/// Gives all of a brand's spellings one name. `None` leaves the spelling as it is.
pub type BrandKey = Rc<dyn Fn(&str) -> Option<Text>>;

impl Discounts {
    pub fn on(day: Date, all: &[Discount], brand_key: BrandKey) -> Self {
        let holds =
            |it: &&Discount| it.valid_from.is_none_or(|from| from <= day) && it.valid_to.is_none_or(|to| day <= to);
        let mut holding: Vec<&Discount> = all.iter().filter(holds).collect();
        holding.sort_by_key(|it| it.valid_from);
        let keyed = |it: &Discount| {
            let brand = it.brand.as_deref().and_then(&*brand_key).or_else(|| it.brand.clone());
            (Discount { brand, ..it.clone() }.identity().0, it.percent)
        };
        Self { percents: holding.into_iter().map(keyed).collect(), brand_key }
    }

    pub fn is_empty(&self) -> bool {
        self.percents.is_empty()
    }

    /// The narrowest one; they do not add up. One that names the supplier comes first, then a group, then a brand.
    pub fn find(&self, supplier: &str, description: &Description, discount_group: Option<&str>) -> Option<Number> {
        let category = description.category.as_deref();
        let levels = category.into_iter().flat_map(|path| path.rsplit(" > "));
        let groups = discount_group.into_iter().chain(description.etim_class.as_deref()).chain(category).chain(levels);
        let groups: Vec<&str> = groups.chain([""]).collect();
        let key = description.brand.as_deref().and_then(&*self.brand_key);
        let brands = [key.as_deref().or(description.brand.as_deref()).unwrap_or_default(), ""];
        [supplier, ""].into_iter().find_map(|supplier| {
            let mut scopes = groups.iter().flat_map(|group| brands.map(|brand| (brand, group)));
            scopes.find_map(|(brand, group)| self.percents.get(&scope(supplier, brand, group)).copied())
        })
    }
}

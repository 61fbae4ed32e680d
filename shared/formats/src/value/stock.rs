use offerline_domain::{Number, Quantity};

use super::number::{Numeral, is_unit};
use super::{DecimalMark, ValueError, folded, is_among, is_dash, is_error_cell, mentions, trim};

const YES: &str = "1|yes|y|true|x|да|истина|так|ja|j|wahr|oui|o|vrai";
const NO: &str = "0|no|n|false|нет|ложь|ні|nein|falsch|non|faux";

/// The supplier declines to say. WooCommerce writes `parent` where a variation has no stock of its own.
const UNKNOWN: &str =
    "unknown|call|ask|tba|tbc|parent|уточняите|уточнять|уточнить|звоните|уточнюите|unbekannt|nous consulter";

/// Tried first, since most of these hold a word of [`AVAILABLE`].
pub(super) const UNAVAILABLE: &str = "out of stock|outofstock|no stock|not in stock|not available|unavailable|sold out|soldout|backorder|\
    back order|backordered|onbackorder|preorder|pre order|to order|on order|on request|discontinued|expected|coming soon|soon|none|nil|\
    нет|не в наличии|отсутствует|под заказ|на заказ|заказ|заказнои|предзаказ|ожидается|ожидаем|в пути|транзит|по запросу|распродано|\
    закончился|снят|снято|недоступен|недоступно|не доступен|не доступно|\
    немає|нема|не в наявності|відсутніи|відсутня|відсутнє|під замовлення|на замовлення|очікується|в дорозі|закінчився|\
    nicht|kein|ausverkauft|vergriffen|auf anfrage|auf bestellung|bestellware|vorbestellung|im zulauf|bald|\
    rupture|epuise|indisponible|non disponible|pas disponible|pas en stock|hors stock|sur commande|sur demande|precommande|bientot";
const AVAILABLE: &str = "in stock|instock|available|low|limited|few|many|plenty|high|medium|ok|\
    в наличии|есть|имеется|много|мало|достаточно|средне|на складе|склад|ограничено|заканчивается|доступно|доступен|\
    в наявності|є|багато|достатньо|на складі|закінчується|\
    auf lager|ab lager|am lager|lagernd|lieferbar|verfugbar|vorratig|lagerware|sofort|wenige|gering|\
    en stock|disponible|dispo|stock limite|stock faible";

/// Reads a count (`12`, `12 pcs`), a bound (`>10`, `10+`, `менее 5`, `10-50`) or availability (`in stock`, `нет`).
pub fn stock(text: &str, mark: Option<DecimalMark>) -> Result<Option<Quantity>, ValueError> {
    let text = trim(text);
    if text.is_empty() {
        return Ok(None);
    }
    let unreadable = || ValueError::expected("a stock count or availability", text);
    let Some((before, numeral, after)) = Numeral::within(text) else {
        if is_among(&folded(text), UNKNOWN) {
            return Ok(None);
        }
        return availability(text).map(Some).ok_or_else(unreadable);
    };
    let count = numeral.value(mark, text)?;
    if before.is_empty() && after.is_empty() {
        return Ok(Some(Quantity::Exact(count)));
    }
    let relation = if before.contains(char::is_alphabetic) { folded(before) } else { before.to_owned() };
    let is_range = || {
        let upper = after.strip_prefix(['-', '–', '…']).or_else(|| after.strip_prefix("до"));
        matches!(upper.and_then(|upper| Numeral::within(trim(upper))), Some(("", _, unit)) if is_unit(unit))
    };
    let is_open = after.strip_prefix('+').is_some_and(|unit| is_unit(trim(unit)))
        || is_among(&folded(after), "or more|и более|и больше|і більше|und mehr|et plus");
    let quantity = match relation.as_str() {
        "" | "от" | "від" if is_open || is_range() => Quantity::AtLeast(count),
        "" if is_among(&folded(after), "in stock|available|в наличии|auf lager|en stock") => {
            Quantity::Exact(count)
        }
        _ if !is_unit(after)
            || is_among(&folded(after), "days|day|weeks|week|дн|днеи|дня|день|нед|недели|tage|wochen|jours") =>
        {
            return Err(unreadable());
        }
        "" => Quantity::Exact(count),
        word if is_among(word, ">|more than|over|более|больше|свыше|понад|більше|mehr als|uber|plus de") => {
            Quantity::MoreThan(count)
        }
        word if is_among(word, ">=|≥|=>|at least|min|from|от|не менее|від|ab|mind|mindestens|au moins") => {
            Quantity::AtLeast(count)
        }
        word if is_among(word, "<|less than|under|менее|меньше|менше|weniger als|unter|moins de") => {
            Quantity::LessThan(count)
        }
        word if is_among(word, "<=|≤|=<|up to|max|до|не более|bis|jusqu a") => {
            Quantity::LessThan(Number(count.0.floor() + Number::ONE.0))
        }
        _ => return Err(unreadable()),
    };
    Ok(Some(quantity))
}

fn availability(text: &str) -> Option<Quantity> {
    if is_dash(text) {
        return Some(Quantity::Unavailable);
    }
    if text.chars().all(|c| matches!(c, '+' | '!' | '*' | '✓' | '✔' | '∞' | '●')) {
        return Some(Quantity::Available);
    }
    let words = folded(text);
    // A cross means "yes" in one list and "none" in the next.
    if is_error_cell(text) || words == "x" || words == "o" {
        None
    } else if is_among(&words, NO) || mentions(&words, UNAVAILABLE) {
        Some(Quantity::Unavailable)
    } else if mentions(&words, "not|no|non|pas|не") {
        None
    } else {
        (is_among(&words, YES) || mentions(&words, AVAILABLE)).then_some(Quantity::Available)
    }
}

/// Reads yes or no.
pub fn flag(text: &str) -> Option<bool> {
    let word = folded(text);
    (is_among(&word, YES) || is_among(&word, NO)).then(|| is_among(&word, YES))
}

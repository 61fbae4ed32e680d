//! An article's texts, features and media.

use offerline_domain::{Characteristic, Fields, Media, MediaKind, Offer};

use super::{Header, parts};
use crate::catalogues::draft::{self, state_text};
use crate::catalogues::xml::Element;
use crate::value;

pub(super) fn read(article: Element<'_>, header: &Header, offer: &mut Offer) {
    // An update of prices has no details. Any other record replaces the whole article.
    let Some(details) = parts(article, "DETAILS").next() else { return };
    offer.stated |= Fields::IDENTITY | Fields::TEXT | Fields::URL | Fields::MEDIA;
    let extensions = article.child("USER_DEFINED_EXTENSIONS");
    if let Some(brand) = extensions.and_then(|extensions| extensions.value("UDX.EDXF.BRAND_NAME")) {
        state_text(offer, Fields::BRAND, brand);
    }
    let is_gtin = |id: &Element<'_>| {
        id.attribute("type")
            .is_none_or(|kind| ["gtin", "ean", "upc"].iter().any(|name| kind.eq_ignore_ascii_case(name)))
    };
    for id in details.all("INTERNATIONAL_PID").filter(is_gtin) {
        state_text(offer, Fields::GTIN, id.text());
    }
    for (field, name) in [
        (Fields::NAME, "DESCRIPTION_SHORT"),
        (Fields::TEXT, "DESCRIPTION_LONG"),
        (Fields::GTIN, "EAN"),
        (Fields::BRAND, "MANUFACTURER_NAME"),
        (Fields::MPN, "MANUFACTURER_AID"),
        (Fields::MPN, "MANUFACTURER_PID"),
    ] {
        state_text(offer, field, header.localised(details, name).next().unwrap_or_default());
    }
    let model = header.localised(details, "MANUFACTURER_TYPE_DESCR").next();
    offer.description.characteristics.extend(model.and_then(|model| draft::characteristic("model", model, None)));
    for features in parts(article, "FEATURES") {
        read_features(features, header, offer);
    }
    for mime in article.all("MIME_INFO").flat_map(Element::children) {
        offer.description.media.extend(media(mime, header));
    }
    for mime in
        extensions.iter().flat_map(|extensions| extensions.all("UDX.EDXF.MIME_INFO")).flat_map(Element::children)
    {
        offer.description.media.extend(etim_media(mime, header));
    }
}

fn read_features(features: Element<'_>, header: &Header, offer: &mut Offer) {
    let system = features.value("REFERENCE_FEATURE_SYSTEM_NAME").unwrap_or_default();
    match features.value("REFERENCE_FEATURE_GROUP_ID") {
        Some(class) if is_etim_code(class, "EC") => state_text(offer, Fields::ETIM_CLASS, class),
        Some(class) => offer.description.characteristics.extend(draft::characteristic(system, class, None)),
        None => {}
    }
    if let Some(group) = header.localised(features, "REFERENCE_FEATURE_GROUP_NAME").next() {
        state_text(offer, Fields::CATEGORY, group);
    }
    let listed = features.descendants().filter(|element| element.name() == "FEATURE");
    offer.description.characteristics.extend(listed.filter_map(|feature| characteristic(feature, header)));
}

fn characteristic(feature: Element<'_>, header: &Header) -> Option<Characteristic> {
    let template = feature.child("FTEMPLATE");
    let name = header.localised(feature, "FNAME").next().or_else(|| header.localised(template?, "FT_NAME").next());
    let code =
        feature.value("FT_IDREF").or_else(|| template?.value("FT_ID")).or(name.filter(|name| is_etim_code(name, "EF")));
    let variants = feature.all("VARIANTS").flat_map(|variants| variants.all("VARIANT"));
    // ETIM writes a dash for a feature that is unknown or does not apply.
    let values = header.localised(feature, "FVALUE").filter(|&value| value != "-");
    let value =
        draft::joined(values.chain(variants.filter_map(|variant| variant.value("FVALUE"))), "; ").or_else(|| {
            // In ECLASS Advanced, a reference to a class (`#01-`) opens a block of features and is no value.
            let reference = feature.value("VALUE_IDREF").filter(|reference| !reference.contains("#01-"))?;
            value::text(header.localised(feature, "FVALUE_DETAILS").next().unwrap_or(reference))
        })?;
    let unit = feature.value("FUNIT").and_then(value::text);
    Some(Characteristic { name: value::text(name.or(code)?)?, code: code.map(Into::into), value, unit })
}

/// Such as `EC000042` or `EF000008`.
fn is_etim_code(text: &str, prefix: &str) -> bool {
    text.strip_prefix(prefix)
        .is_some_and(|digits| digits.len() == 6 && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

fn media(mime: Element<'_>, header: &Header) -> Option<Media> {
    let kind = match (mime.value("MIME_TYPE").and_then(|kind| kind.split('/').next()), mime.value("MIME_PURPOSE")) {
        (_, Some("logo" | "icon")) => MediaKind::Other,
        (Some("video"), _) => MediaKind::Video,
        (Some("application" | "text"), _) | (_, Some("data_sheet" | "safety_data_sheet")) => MediaKind::Document,
        (Some("image"), _) | (_, Some("normal" | "detail" | "thumbnail")) => MediaKind::Image,
        _ => MediaKind::Other,
    };
    located(kind, header.localised(mime, "MIME_SOURCE").next()?, header)
}

/// ETIM's guideline keeps media in an extension, with `MD01` for the product's picture.
fn etim_media(mime: Element<'_>, header: &Header) -> Option<Media> {
    let kind = if mime.value("UDX.EDXF.MIME_CODE") == Some("MD01") { MediaKind::Image } else { MediaKind::Other };
    located(kind, header.localised(mime, "UDX.EDXF.MIME_SOURCE").next()?, header)
}

fn located(kind: MediaKind, source: &str, header: &Header) -> Option<Media> {
    if source.is_empty() || source.contains("://") || header.mime_root.is_empty() {
        return draft::media(kind, source);
    }
    draft::media(kind, &format!("{}/{}", header.mime_root.trim_end_matches('/'), source.trim_start_matches('/')))
}

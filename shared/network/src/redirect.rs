//! What a request may take along when it is redirected.

use http::header::{self, HeaderName, HeaderValue};
use http::{Method, Request, StatusCode};
use url::Url;

use crate::{NetworkError, Response};

/// Any other header may be a supplier's way to carry a key.
const HARMLESS: [HeaderName; 6] = [
    header::ACCEPT,
    header::ACCEPT_ENCODING,
    header::ACCEPT_LANGUAGE,
    header::IF_MODIFIED_SINCE,
    header::IF_NONE_MATCH,
    header::USER_AGENT,
];

pub fn location(response: &Response) -> Option<&HeaderValue> {
    response.headers().get(header::LOCATION).filter(|_| matches!(response.status().as_u16(), 301..=303 | 307 | 308))
}

pub fn follow(
    request: Request<Vec<u8>>,
    status: StatusCode,
    location: &HeaderValue,
) -> Result<Request<Vec<u8>>, NetworkError> {
    let (mut head, mut body) = request.into_parts();
    let host = head.uri.host().unwrap_or_default().to_owned();
    let refused = |what: &str| NetworkError::Refused(format!("{host} redirects {what}"));
    let from = Url::parse(&head.uri.to_string()).map_err(|_| refused("from an invalid URL"))?;
    let to = from.join(&String::from_utf8_lossy(location.as_bytes())).map_err(|_| refused("to an invalid URL"))?;
    // The new URL may repeat a secret of the old one, and nothing here can tell.
    if from.scheme() == "https" && to.scheme() != "https" {
        return Err(refused("from HTTPS to a URL that is not encrypted"));
    }
    head.uri = to.as_str().parse().map_err(|_| refused("to an invalid URL"))?;
    if status == StatusCode::SEE_OTHER || (head.method == Method::POST && matches!(status.as_u16(), 301 | 302)) {
        head.method = Method::GET;
        head.headers.remove(header::CONTENT_TYPE);
        head.headers.remove(header::CONTENT_LENGTH);
        body.clear();
    }
    let is_upgrade = from.host() == to.host() && from.port().is_none() && to.port().is_none();
    if from.origin() != to.origin() && !is_upgrade {
        if !body.is_empty() {
            return Err(refused("a request with a body to another server"));
        }
        let kept = head.headers.iter().filter(|(name, value)| HARMLESS.contains(name) && !value.is_sensitive());
        head.headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
    }
    Ok(Request::from_parts(head, body))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The method, the headers' names and the body.
    fn redirected(from: &str, status: u16, to: &'static str) -> Result<String, String> {
        let mut hidden = HeaderValue::from_static("ru");
        hidden.set_sensitive(true);
        let request =
            Request::post(from).header("accept", "*/*").header("x-key", "k").header("accept-language", hidden);
        let request = request.body(b"login".into()).unwrap();
        let next = follow(request, status.try_into().unwrap(), &HeaderValue::from_static(to));
        let (head, body) = next.map_err(|error| error.to_string())?.into_parts();
        let mut names: Vec<_> = head.headers.keys().map(HeaderName::as_str).collect();
        names.sort_unstable();
        Ok(format!("{} {} [{}]", head.method, names.join(" "), String::from_utf8_lossy(&body)))
    }

    #[test]
    fn credentials_stay_with_their_origin() {
        let whole = "POST accept accept-language x-key [login]";
        assert_eq!(redirected("https://a.example/x", 307, "/y").unwrap(), whole);
        assert_eq!(redirected("http://a.example/x", 308, "https://a.example/x").unwrap(), whole);
        for other in ["https://b.example/", "https://a.example:8443/", "//files.a.example/"] {
            assert_eq!(redirected("https://a.example/x", 302, other).unwrap(), "GET accept []");
            let refusal = redirected("https://a.example/x", 307, other).unwrap_err();
            assert_eq!(refusal, "a.example redirects a request with a body to another server");
        }
    }

    #[test]
    fn https_never_leads_to_plain_http() {
        let refusal = redirected("https://user:pw@a.example/x?key=k", 302, "http://a.example/x?key=k").unwrap_err();
        assert_eq!(refusal, "a.example redirects from HTTPS to a URL that is not encrypted");
    }
}

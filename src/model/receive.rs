//! Reading one reply off the wire.

use std::time::Duration;

use reqwest::Response;
use tokio::time::timeout;

use super::{
    Api, ModelError, Settings,
    chat::ChatDecoder,
    reply::{Decoder, Failure, Finish, Reply},
    responses::ResponsesDecoder,
    voice::Voice,
};
use crate::{outbound, protocol::sse};

/// How long to wait for the token counts once the reply itself is whole.
const USAGE_WAIT: Duration = Duration::from_secs(1);

pub async fn receive(
    mut response: Response,
    api: Api,
    settings: &Settings,
    mut voice: Option<&mut Voice<'_>>,
) -> Result<Reply, Failure> {
    let mut decoder: Box<dyn Decoder> = match api {
        Api::Chat => Box::<ChatDecoder>::default(),
        Api::Responses => Box::<ResponsesDecoder>::default(),
    };
    let mut reader = sse::Reader::new(settings.max_event_bytes);
    let (mut reply, mut events) = (Reply::default(), Vec::new());
    // All that has come, until an event does. Some servers answer with one document and no stream.
    let mut document = Some(Vec::new());
    'reading: loop {
        let patience = if reply.finish.is_some() { USAGE_WAIT } else { settings.silence };
        let bytes = match timeout(patience, response.chunk()).await {
            Ok(Ok(bytes)) => bytes,
            _ if reply.finish.is_some() => break,
            Ok(Err(error)) => return Err(ModelError::cut(&outbound::cause(error)).into()),
            Err(_) => return Err(ModelError::Silent.into()),
        };
        // Some servers leave out the blank line after their last event.
        let fed = reader.feed(bytes.as_deref().unwrap_or(b"\n\n"), &mut events);
        fed.map_err(|_| ModelError::Unusable)?;
        document.take_if(|whole| !events.is_empty() || whole.len() > settings.max_event_bytes);
        match (&mut document, &bytes) {
            (Some(whole), Some(bytes)) => whole.extend_from_slice(bytes),
            (Some(whole), None) => events.push(String::from_utf8_lossy(whole).into_owned()),
            (None, _) => {}
        }
        for data in events.drain(..) {
            let goes_on = decoder.absorb(&data, &mut reply)?;
            voice.iter_mut().for_each(|voice| voice.keep_up_with(&reply));
            if reply.is_rambling() {
                break 'reading;
            } else if !goes_on {
                outbound::recycle(response.bytes_stream());
                break 'reading;
            }
        }
        if bytes.is_none() {
            break;
        }
    }
    decoder.finish(&mut reply);
    if reply.is_rambling() {
        reply.cut_off();
    }
    if reply.finish.is_none() {
        return Err(ModelError::cut("the stream ended before the reply did").into());
    }
    if reply.finish != Some(Finish::Refused) {
        voice.iter_mut().for_each(|voice| voice.keep_up_with(&reply));
    }
    Ok(reply)
}

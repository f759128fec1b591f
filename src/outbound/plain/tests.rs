use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use super::*;

const OK: &str = "HTTP/1.1 200 OK\r\n";
const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

async fn pair(credentials: &str) -> (PlainEndpoint, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{credentials}{}/run?a=b#c", listener.local_addr().unwrap());
    (PlainEndpoint::new(&url.parse().unwrap()).unwrap(), listener)
}

async fn post(endpoint: &PlainEndpoint, json: impl Into<Bytes>) -> Result<(u16, String), String> {
    let response =
        endpoint.post(HeaderMap::new(), json.into()).await.map_err(|error| error.cause)?;
    Ok((response.status().as_u16(), response.text().await.map_err(crate::outbound::cause)?))
}

/// Up to the brace that ends its body.
async fn read_request(socket: &mut TcpStream) -> String {
    let mut request = Vec::new();
    while !request.ends_with(b"}") {
        assert_ne!(socket.read_buf(&mut request).await.unwrap(), 0);
    }
    String::from_utf8(request).unwrap()
}

async fn answer(socket: &mut TcpStream, response: &str, piece: usize) -> String {
    let request = read_request(socket).await;
    socket.set_nodelay(true).unwrap();
    for piece in response.as_bytes().chunks(piece) {
        let _ = socket.write_all(piece).await;
        tokio::task::yield_now().await;
    }
    request
}

async fn answered_with(response: &str, piece: usize) -> Result<(u16, String), String> {
    let (endpoint, listener) = pair("").await;
    let serve = async { answer(&mut listener.accept().await.unwrap().0, response, piece).await };
    tokio::join!(post(&endpoint, "{}"), serve).0
}

#[tokio::test]
async fn a_body_is_read_however_it_is_framed_and_split() {
    for response in [
        format!("{OK}Content-Length: 5\r\n\r\nhello"),
        format!("{CHUNKED}2;x=y\r\nhe\r\n03\r\nllo\r\n0\r\nTrailer: 1\r\n\r\n"),
        "HTTP/1.0 200 OK\r\n\r\nhello".to_owned(),
        format!("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: x\r\n\r\n{OK}\r\nhello"),
    ] {
        for piece in [1, 7, 1000] {
            assert_eq!(
                answered_with(&response, piece).await,
                Ok((200, "hello".into())),
                "{response}"
            );
        }
    }
    let redirect = "HTTP/1.1 307 Go\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n";
    assert_eq!(answered_with(redirect, 1000).await, Ok((307, String::new())));
}

#[tokio::test]
async fn a_response_that_is_cut_or_garbled_or_endless_is_an_error() {
    for response in [
        "",
        OK,
        "SSH-2.0-OpenSSH\r\n\r\n",
        &format!("{OK}Content-Length: 9\r\n\r\nhello"),
        &format!("{CHUNKED}5\r\nhello\r\n"),
        &format!("{CHUNKED}five\r\nhello\r\n0\r\n\r\n"),
    ] {
        assert!(answered_with(response, 1000).await.is_err(), "{response}");
    }
    for start in [&format!("{OK}Cookie: "), CHUNKED] {
        let endless = format!("{start}{}", "1".repeat(2 * MAX_UNREAD_BYTES));
        assert!(answered_with(&endless, READ_BYTES).await.unwrap_err().contains("too long"));
    }
}

#[tokio::test]
async fn a_connection_is_used_again_until_its_server_closes_it() {
    let (endpoint, listener) = pair("ana:p%40ss@").await;
    let response = format!("{CHUNKED}1\r\nx\r\n0\r\n\r\n");
    for _connection in 0..2 {
        let serve = async {
            let mut socket = listener.accept().await.unwrap().0;
            answer(&mut socket, &response, 1000).await;
            answer(&mut socket, &response, 1000).await
        };
        let twice = async { [post(&endpoint, "{}").await, post(&endpoint, "{}").await] };
        let (replies, request) = tokio::join!(twice, serve);
        assert_eq!(replies, [Ok((200, "x".into())), Ok((200, "x".into()))]);
        assert!(request.starts_with("POST /run?a=b HTTP/1.1\r\n"), "{request}");
        assert!(request.contains(&format!("host: {}\r\n", listener.local_addr().unwrap())));
        assert!(request.contains("authorization: Basic YW5hOnBAc3M=\r\n"), "{request}");
    }
}

#[tokio::test]
async fn a_server_may_answer_before_it_has_read_a_large_request() {
    let large = format!("{}}}", " ".repeat(32 << 20));
    let (endpoint, listener) = pair("").await;
    let refuse = async {
        let mut socket = listener.accept().await.unwrap().0;
        socket.write_all(b"HTTP/1.1 413 No\r\nContent-Length: 2\r\n\r\nno").await.unwrap();
        socket
    };
    let (reply, _unread) = tokio::join!(post(&endpoint, large.clone()), refuse);
    assert_eq!(reply, Ok((413, "no".into())));

    let stream = async {
        let mut socket = listener.accept().await.unwrap().0;
        socket.write_all(CHUNKED.as_bytes()).await.unwrap();
        answer(&mut socket, "3\r\nyes\r\n0\r\n\r\n", 1000).await
    };
    let (reply, request) = tokio::join!(post(&endpoint, large.clone()), stream);
    assert_eq!((reply, request.ends_with(&large)), (Ok((200, "yes".into())), true));
}

#[tokio::test]
async fn only_a_request_that_had_a_connection_may_have_arrived() {
    let unheard = tokio::net::TcpSocket::new_v4().unwrap();
    unheard.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", unheard.local_addr().unwrap());
    let refused = PlainEndpoint::new(&url.parse().unwrap()).unwrap();
    assert!(!refused.post(HeaderMap::new(), "{}".into()).await.unwrap_err().may_have_arrived);

    let (endpoint, listener) = pair("").await;
    let hang_up = async { read_request(&mut listener.accept().await.unwrap().0).await };
    let (sent, _) = tokio::join!(endpoint.post(HeaderMap::new(), "{}".into()), hang_up);
    assert!(sent.unwrap_err().may_have_arrived);
}

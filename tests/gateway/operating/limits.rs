//! Slow clients, floods, huge input, and web pages from elsewhere.

use futures_util::future::join_all;
use reqwest::Method;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

use crate::support::{agent::*, *};

async fn send(gateway: &Client, start: &str) -> TcpStream {
    let mut socket = TcpStream::connect(gateway.url.trim_start_matches("http://")).await.unwrap();
    let _ = socket.write_all(start.as_bytes()).await;
    socket
}

/// All that comes until the gateway closes the connection.
async fn hear(mut socket: TcpStream) -> String {
    let mut heard = Vec::new();
    let _ = timeout(PATIENCE, socket.read_to_end(&mut heard)).await.unwrap();
    String::from_utf8(heard).unwrap()
}

/// A capture that stops short of its end, after this many bytes.
fn unfinished(key: &str, bytes: usize) -> String {
    let head = format!(
        "POST /api/capture HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\nContent-Length: {}",
        bytes + 1
    );
    format!("{head}\r\n\r\n{}", " ".repeat(bytes))
}

#[tokio::test]
async fn slow_headers_and_slow_bodies_are_cut_off() {
    let gateway = Setup::new("limits.header_seconds = 0.5").start().await;
    let (silent, slow) =
        (send(&gateway, "").await, send(&gateway, "GET /health HTTP/1.1\r\nHo").await);
    assert_eq!([hear(silent).await, hear(slow).await], ["", ""]);

    let gateway = Setup::new("limits.body_seconds = 0.5").start().await;
    let unfinished = send(&gateway, &unfinished("", 1)).await;
    assert!(hear(unfinished).await.contains("body_timeout"));
}

#[tokio::test]
async fn a_flood_fills_its_users_share_and_only_many_users_fill_the_gateway() {
    let keys: String =
        (0..5).map(|user| format!("[[keys]]\nuser = 'u{user}'\nkey = 'k{user}'\n")).collect();
    let (gateway, _) =
        start(&format!("limits = {{ body_bytes = 65536, waiting_bytes = 327680 }}\n{keys}")).await;
    let user = |number: u32| gateway.with("authorization", &format!("Bearer k{number}"));
    // A probe can take the room first, so the holders come again until it is refused.
    let fill = async |holders: std::ops::Range<u32>, prober: u32, code: &str| {
        let attempt = async || {
            let held = join_all(holders.clone().map(async |number| {
                send(&gateway, &unfinished(&format!("k{number}"), 64_000)).await
            }))
            .await;
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            let reply =
                user(prober).post("/api/capture", &json!({"text": " ".repeat(60_000)})).await;
            (reply.body["code"] == code).then_some((reply, held))
        };
        eventually("the limit", attempt).await
    };
    let (refusal, held) = fill(0..1, 0, "rate_limited").await;
    assert_eq!((refusal.status, user(4).capture("milk").await.end()), (429, "success"));
    drop(held);

    let (shed, held) = fill(0..4, 4, "overloaded").await;
    shed.refused(503, "overloaded");
    assert_eq!(shed.headers["retry-after"], "1");
    drop(held);
    let body = json!({"text": " ".repeat(60_000)});
    eventually("room", async || {
        (user(0).post("/api/capture", &body).await.status == 422).then_some(())
    })
    .await;
}

#[tokio::test]
async fn while_one_user_floods_every_request_of_another_is_served() {
    let (gateway, _) = start("keys = [{ user = 'a', key = 'a' }, { user = 'b', key = 'b' }]\nlimits.requests_per_second = 2").await;
    let [flooder, other] = ["Bearer a", "Bearer b"].map(|key| gateway.with("authorization", key));
    let flood = join_all((0..200).map(async |number| {
        flooder.post("/api/capture", &json!({"text": format!("{number}")})).await.status
    }));
    let (statuses, streams) =
        tokio::join!(flood, join_all(["milk", "eggs", "tea"].map(|text| other.capture(text))));
    assert!(statuses.contains(&429) && statuses.iter().all(|status| [200, 429].contains(status)));
    assert!(streams.iter().all(|stream| stream.end() == "success"));
}

#[tokio::test]
async fn a_users_open_streams_are_bounded() {
    let (gateway, model) = start("limits.runs_per_user = 1").await;
    model.hold();
    let mut streams = vec![gateway.open("/api/ag-ui", &input("t", "one")).await];
    while streams.len() < 20 {
        streams.push(gateway.rejoin(&streams[0].stream.run).await);
    }
    gateway.get("/api/inbox").await.refused(429, "rate_limited");
    streams.pop();
    eventually("room", async || (gateway.get("/api/inbox").await.status == 200).then_some(()))
        .await;
}

#[tokio::test]
async fn past_its_runs_a_replica_sheds_load_and_stores_nothing() {
    let (gateway, model) = start("limits.runs = 1").await;
    model.hold();
    let _running = gateway.open("/api/ag-ui", &input("t", "one")).await;
    gateway.post("/api/ag-ui", &input("t", "two")).await.refused(503, "overloaded");
    assert_eq!(gateway.items().await.len(), 1);
}

/// The kernel would refuse the gateway the memory to hold these.
#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn ten_times_each_limit_is_refused_under_a_memory_cap() {
    const MIB: usize = 1024 * 1024;
    let (model, agent) = (MockModel::start().await, MockAgent::start().await);
    let gateway = agent.behind(Setup::new("").with_model(&model), "").start().await;
    gateway.capture("to warm it up").await;
    gateway.cap_memory(256 * MIB);

    let huge = bytes::Bytes::from(vec![b' '; 40 * MIB]);
    let chunked = || {
        reqwest::Body::wrap_stream(futures_util::stream::iter([Ok::<_, std::io::Error>(
            huge.clone(),
        )]))
    };
    let bodies = (0..4).flat_map(|_| [huge.clone().into(), chunked()]);
    for reply in join_all(
        bodies.map(|body| Reply::to(gateway.request(Method::POST, "/api/capture").body(body))),
    )
    .await
    {
        reply.refused(413, "body_too_large");
    }
    gateway
        .post("/api/capture", &json!({"text": "a".repeat(640 * 1024)}))
        .await
        .refused(413, "text_too_long");
    gateway.post("/api/ag-ui", &input(&"t".repeat(2560), "milk")).await.refused(422, "id_too_long");
    Reply::to(gateway.request(Method::POST, "/api/capture").body("[".repeat(1280)))
        .await
        .refused(400, "json_too_deep");
    let headers = format!("GET /health HTTP/1.1\r\nX: {}\r\n\r\n", "a".repeat(640 * 1024));
    assert!(!hear(send(&gateway, &headers).await).await.contains("200 OK"));

    agent.script([Turn::raw([Part::EndlessLine])]);
    assert_eq!(gateway.remote(&input("t", "hi")).await.end(), "event_too_large");
    assert_eq!(gateway.capture("milk").await.end(), "success");
}

#[tokio::test]
async fn only_listed_origins_may_read_the_api() {
    let gateway = Setup::new("cors.origins = ['https://App.example/']").start().await;
    let preflight = async |origin| {
        let asking = gateway.with("origin", origin).with("access-control-request-method", "POST");
        Reply::to(
            asking
                .with("access-control-request-headers", "authorization")
                .request(Method::OPTIONS, "/api/capture"),
        )
        .await
        .headers
    };
    assert_eq!(
        preflight("https://app.example").await["access-control-allow-headers"],
        "authorization"
    );
    assert_eq!(preflight("https://app.example").await["access-control-allow-credentials"], "true");
    assert!(!preflight("https://evil.example").await.contains_key("access-control-allow-origin"));

    let reply = gateway.with("origin", "https://app.example").get("/api/inbox/none").await;
    reply.refused(404, "not_found");
    assert_eq!(reply.headers["access-control-allow-origin"], "https://app.example");
    assert!(reply.headers["access-control-expose-headers"].to_str().unwrap().contains("location"));
    assert!(!Setup::new("cors.origins = ['*']").run(&["config", "check"]).await.status.success());

    let open = Setup::new("cors.origins = ['*']").env("AGUI_API_KEY", "k").start().await;
    let headers = open.with("origin", "https://any.example").get("/health").await.headers;
    assert_eq!(headers["access-control-allow-origin"], "*");
    assert!(!headers.contains_key("access-control-allow-credentials"));
}

//! The OpenAPI file says what the gateway does.

use reqwest::{
    Method, RequestBuilder,
    multipart::{Form, Part},
};

use crate::{
    support::{agent::MockAgent, sessions::writes, *},
    voice::{clip, listening},
};

const KEY: &str = "a-key-that-is-long-enough";

#[tokio::test]
async fn the_openapi_file_is_what_the_handlers_generate() {
    let (gateway, _) = start("").await;
    let served = gateway
        .request(reqwest::Method::GET, "/openapi.json")
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi/openapi.json");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(path, &served).unwrap();
    }
    let (served, kept): (Value, Value) =
        (served.parse().unwrap(), std::fs::read_to_string(path).unwrap().parse().unwrap());
    assert!(served == kept, "it has drifted; run UPDATE_OPENAPI=1 cargo test openapi");

    for reference in served.to_string().split("\"$ref\":\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(served.pointer(pointer).is_some(), "{pointer} is not defined");
    }
}

struct Operation {
    method: Method,
    path: String,
    described: Value,
}

/// The file, and its operations as `/docs` lists them, but with deletions last.
async fn read(client: &Client) -> (Value, Vec<Operation>) {
    let (file, mut operations) = (client.get("/openapi.json").await.ok(), Vec::new());
    for (path, methods) in file["paths"].as_object().unwrap() {
        for (method, described) in methods.as_object().unwrap() {
            let method = method.to_uppercase().parse().unwrap();
            operations.push(Operation { method, path: path.clone(), described: described.clone() });
        }
    }
    let tags = sessions::each(&file["tags"], "name");
    operations.sort_by_key(|Operation { method, described, .. }| {
        let tag = tags.iter().position(|tag| *tag == described["tags"][0]).unwrap();
        // Deleting an item may take its thread too.
        let is_sweeping =
            ["delete_item", "erase_me"].iter().any(|id| described["operationId"] == *id);
        (is_sweeping, method == Method::DELETE, tag)
    });
    (file, operations)
}

impl Operation {
    fn id(&self) -> &str {
        self.described["operationId"].as_str().unwrap()
    }

    fn parameters(&self) -> impl Iterator<Item = &Value> {
        self.described["parameters"].as_array().into_iter().flatten()
    }

    /// What "Try it out" sends, with the ids that a person would copy from an earlier reply.
    async fn example(&self, client: &Client, push_service: &str) -> RequestBuilder {
        let (mut path, mut query) = (self.path.clone(), Vec::new());
        for parameter in self.parameters() {
            let name = parameter["name"].as_str().unwrap();
            let value = match parameter["example"].as_str() {
                Some(example) => example.to_owned(),
                None if parameter["required"] == true => {
                    copied(client, parameter["description"].as_str().unwrap()).await
                }
                None => continue,
            };
            match parameter["in"].as_str() {
                Some("path") => path = path.replace(&format!("{{{name}}}"), &value),
                _ => query.push(format!("{name}={value}")),
            }
        }
        let request = client.request(self.method.clone(), &format!("{path}?{}", query.join("&")));
        let Some(content) = self.described["requestBody"]["content"].as_object() else {
            return request;
        };
        let (media_type, body) = content.iter().next().unwrap();
        let text = body["example"].to_string().replace("https://push.example.com", push_service);
        let mut example: serde_json::Map<_, _> =
            text.parse().unwrap_or_else(|_| panic!("{} has no example", self.id()));
        if let Some(id) = example.get_mut("inboxItemId") {
            *id = copied(client, "`GET /api/inbox`").await.into();
        }
        if media_type == "application/json" {
            return request.json(&example);
        }
        let file = Part::bytes(clip("errand.m4a")).file_name("errand.m4a");
        request.multipart(
            example.into_iter().fold(Form::new().part("file", file), |form, field| {
                form.text(field.0, field.1.to_string().replace('"', ""))
            }),
        )
    }

    /// Asserts that the reply is an error that the file lists.
    fn lists(&self, reply: &Reply, file: &Value) {
        let listed = self.described["responses"][reply.status.to_string()]["$ref"].as_str();
        let response = listed.and_then(|reference| file.pointer(&reference[1..]));
        let code = reply.body["code"].as_str().unwrap_or_default();
        let has_code = |it: &Value| it["content"]["application/json"]["examples"][code].is_object();
        assert!(response.is_some_and(has_code), "{}: {} {}", self.id(), reply.status, reply.body);
    }
}

/// The first id in the reply of the route that `description` names.
async fn copied(client: &Client, description: &str) -> String {
    let path = description.split("`GET ").nth(1).unwrap().split('`').next().unwrap();
    let reply = client.get(path).await.ok();
    let places = ["/items/0/id", "/items/0/questionId", "/tasks/0/id", "/0/id", "/user"];
    let id = places.iter().find_map(|place| reply.pointer(place)?.as_str());
    id.unwrap_or_else(|| panic!("{path} gave no id")).to_owned()
}

async fn send_examples(
    client: &Client,
    push_service: &str,
    is_wanted: impl Fn(&Operation) -> bool,
) {
    for operation in read(client).await.1.iter().filter(|operation| is_wanted(operation)) {
        if operation.id() == "open_socket" {
            client.try_socket("").await.unwrap();
            continue;
        }
        let response = operation.example(client, push_service).await.send().await.unwrap();
        let (status, body) = (response.status(), response.text().await.unwrap());
        let is_listed = operation.described["responses"][status.as_str()].is_object();
        let has_worked =
            status.is_success() && is_listed && !body.contains(r#""type":"RUN_ERROR""#);
        assert!(has_worked, "{}: {body}", operation.id());
        if let Ok(Some(reply)) = body.parse::<Value>().as_ref().map(|it| it["message_id"].as_str())
        {
            client.rejoin(reply).await.finish().await;
        }
    }
}

#[tokio::test]
async fn the_examples_work_on_a_gateway_with_no_configuration() {
    let needs_more = ["send_message", "hand_off", "get_artifact"];
    let gateway = Setup::new("").start().await;
    send_examples(&gateway, "", |operation| {
        let tag = operation.described["tags"][0].as_str().unwrap();
        !needs_more.contains(&operation.id()) && !["voice", "notifications"].contains(&tag)
    })
    .await;
}

#[tokio::test]
async fn every_example_works_on_a_gateway_that_has_what_it_needs() {
    let (builder, push) = (MockAgent::start().await, Receiver::start(201, Value::Null).await);
    let config = format!("brainstorm.handoff = 'remote'\nnotify.push_origins = ['{}']", push.url);
    let (gateway, _speech, model) =
        listening(builder.behind(Setup::new(&config), ""), "Ideas?").await;
    model.script(vec![Script::file(json!({"bucket": "Ideas", "confidence": 0.3})); 10]);
    model.script_talk([writes("docs/plans/design.md", "# Tools")]);
    send_examples(&gateway, &push.url, |_| true).await;
}

#[tokio::test]
async fn each_operation_lists_the_errors_that_bad_requests_get_from_it() {
    let gateway =
        Setup::new("limits.requests_per_second = 0").env("AGUI_API_KEY", KEY).start().await;
    let signed_in = gateway.with("authorization", &format!("Bearer {KEY}"));
    signed_in.post("/api/withdraw", &json!({"idempotencyKey": "gone"})).await.ok();
    let (file, operations) = read(&gateway).await;
    let long = "a".repeat(70_000);
    for operation in operations.iter().filter(|it| it.described["security"].is_null()) {
        let example = &operation.described["requestBody"]["content"]["application/json"]["example"];
        let with = |field: &str, value: &str| {
            let mut body = example.clone();
            body[field] = value.into();
            body.to_string()
        };
        let mut bodies = vec![example.to_string(), "{".into(), "[]".into(), "{}".into()];
        bodies.extend(["text", "topic", "message", "threadId"].map(|field| with(field, &long)));
        bodies.extend(["bucket", "newBucket", "agentId", "inboxItemId"].map(|it| with(it, "none")));
        let known = operation.path.replace("{name}", "capture");
        let paths = [&operation.path, &known].map(|path| path.replace(['{', '}'], ""));
        let bad_query = format!("{}?limit=x&captures=x&answer=x&wait=x", paths[1]);
        let bad_cursor = format!("{}?cursor=x&since=x&after=x&agentId=none", paths[1]);
        let withdrawn = signed_in.with("idempotency-key", "gone");

        let mut tries =
            vec![(&*gateway, &paths[0], &bodies[0]), (&withdrawn, &paths[1], &bodies[0])];
        tries.extend([&paths[0], &bad_query, &bad_cursor].map(|it| (&signed_in, it, &bodies[0])));
        if operation.described["requestBody"].is_object() {
            tries.extend(bodies.iter().map(|body| (&signed_in, &paths[1], body)));
        }
        for (client, path, body) in tries {
            let request = client.request(operation.method.clone(), path).body(body.clone());
            let reply = Reply::to(request).await;
            if reply.status >= 400 {
                operation.lists(&reply, &file);
            }
        }
    }
}

#[test]
fn every_code_in_the_manual_is_in_the_file() {
    let file = include_str!("../../openapi/openapi.json");
    let errors = include_str!("../../docs/api.md").split("## Errors").nth(1).unwrap();
    let rows = errors.lines().filter(|line| line.starts_with("| 4") || line.starts_with("| 5"));
    let missing: Vec<_> = rows
        .flat_map(|row| row.split('`').skip(1).step_by(2))
        .filter(|code| !file.contains(&format!(r#""code": "{code}""#)))
        .collect();
    // These are for what is no operation.
    assert_eq!(missing, ["unknown_route", "method_not_allowed"]);
}

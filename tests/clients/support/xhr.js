// As much of XMLHttpRequest as react-native-sse uses. As on a phone, `responseText` grows with
// each chunk.

import { request } from "node:http";

export class XMLHttpRequest {
  static LOADING = 3;
  static DONE = 4;

  readyState = 0;
  status = 0;
  responseText = "";
  #request;

  open(method, url) {
    this.#request = request(url, { method, agent: false });
    this.#request.on("error", () => this.onerror());
  }

  setRequestHeader(name, value) {
    this.#request.setHeader(name, value);
  }

  async send(body) {
    if (body instanceof FormData) {
      const encoded = new Response(body);
      this.setRequestHeader("Content-Type", encoded.headers.get("Content-Type"));
      body = Buffer.from(await encoded.arrayBuffer());
    }
    this.#request.end(body).on("response", (response) => {
      this.status = response.statusCode;
      response.setEncoding("utf8");
      response.on("data", (chunk) => {
        this.responseText += chunk;
        this.#enter(XMLHttpRequest.LOADING);
      });
      response.on("error", () => this.onerror());
      response.on("end", () => this.#enter(XMLHttpRequest.DONE));
      response.on("close", () => this.onloadend?.());
    });
  }

  abort() {
    this.#request.destroy();
  }

  #enter(state) {
    this.readyState = state;
    this.onreadystatechange();
  }
}

const express = require("express");
const _ = require("lodash");
const request = require("supertest");

const service = express().use(express.json());
service.post("/sum", (asked, answer) => answer.json({ sum: _.sum(asked.body) }));

for (const count of _.range(1, 100)) {
  it(`adds ${count} numbers`, () =>
    request(service).post("/sum").send(_.range(count)).expect(200, { sum: (count * (count - 1)) / 2 }));
}

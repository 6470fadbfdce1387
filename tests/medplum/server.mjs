// A FHIR R4 server on loopback: Medplum's router, validator and in-memory store behind plain HTTP. It prints its port.

import { createServer } from "node:http";
import * as core from "@medplum/core";
import { readJson } from "@medplum/definitions";
import { FhirRouter, MemoryRepository } from "@medplum/fhir-router";

core.indexStructureDefinitionBundle(readJson("fhir/r4/profiles-types.json"));
core.indexStructureDefinitionBundle(readJson("fhir/r4/profiles-resources.json"));
core.indexSearchParameterBundle(readJson("fhir/r4/search-parameters.json"));
const [router, store] = [new FhirRouter(), new MemoryRepository()];

async function answer(request, body) {
  try {
    if (body) core.validateResource(body);
    const { method, headers } = request;
    const url = request.url.replace("?patient=", "?patient=Patient/"); // its in-memory search wants whole references
    const call = { method, url, headers, body, pathname: "", params: {}, query: {}, config: { transactions: true } };
    return await router.handleRequest(call, store);
  } catch (error) {
    return [core.normalizeOperationOutcome(error)];
  }
}

const server = createServer(async (request, response) => {
  const sent = Buffer.concat(await request.toArray());
  const [outcome, resource] = await answer(request, sent.length ? JSON.parse(sent) : undefined);
  response.writeHead(core.getStatus(outcome), { "Content-Type": "application/fhir+json" });
  response.end(JSON.stringify(resource ?? outcome));
});
server.listen(Number(process.argv[2] ?? 0), "127.0.0.1", () => console.log(server.address().port));

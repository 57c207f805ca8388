// Checks the queries that the gate sends against GitHub's published GraphQL schema.
const fs = require("node:fs");
const path = require("node:path");
const { buildClientSchema, parse, validate } = require("graphql");

const published = path.join(process.env.NODE_PATH, "@octokit/graphql-schema/schema.json");
const introspection = JSON.parse(fs.readFileSync(published, "utf8"));
const schema = buildClientSchema(introspection.data ?? introspection);

const folder = "crates/forge/src/github";
const files = fs.readdirSync(folder).filter((name) => name.endsWith(".graphql"));
const document = files.map((name) => fs.readFileSync(path.join(folder, name), "utf8")).join("\n");
const errors = validate(schema, parse(document));
errors.forEach((error) => console.error(String(error)));
console.log(`${files.length} GraphQL files, ${errors.length} errors`);
process.exitCode = errors.length ? 1 : 0;

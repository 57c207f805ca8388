// Runs `npm install` against a registry on loopback that holds only the packages in a folder. Given the
// files themselves, npm would not have to find the binary through the optional dependencies.
// Usage: node npm-install.cjs FOLDER ARGUMENT...
const { execFileSync, spawn } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");

const [folder, ...args] = process.argv.slice(2);
const answers = new Map();
const server = http.createServer((request, response) => {
  response.writeHead(answers.has(request.url) ? 200 : 404).end(answers.get(request.url));
});

server.listen(0, "127.0.0.1", () => {
  const registry = `http://127.0.0.1:${server.address().port}`;
  for (const name of fs.readdirSync(folder).filter((it) => it.endsWith(".tgz"))) {
    const file = path.join(folder, name);
    const manifest = JSON.parse(execFileSync("tar", ["-xzOf", file, "package/package.json"]));
    const versions = { [manifest.version]: { ...manifest, dist: { tarball: `${registry}/${name}` } } };
    const listing = { name: manifest.name, "dist-tags": { latest: manifest.version }, versions };
    answers.set(`/${name}`, fs.readFileSync(file)).set(`/${manifest.name}`, JSON.stringify(listing));
  }
  const options = ["--registry", registry, "--no-audit", "--no-fund", "--no-update-notifier"];
  spawn("npm", ["install", ...options, ...args], { stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1));
});

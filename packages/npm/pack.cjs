// Packs two npm packages: `git-gate`, which holds the launcher, and the one with a target's binary.
// Usage: node pack.cjs VERSION TARGET FROM INTO. FROM is laid out like the release archive.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const [version, target, from, into] = process.argv.slice(2);
const repository = process.env.GITHUB_REPOSITORY;

function pack(manifest, files) {
  const folder = path.join(into, "npm", manifest.name);
  const license = { LICENSE: path.join(from, "share/doc/git-gate/LICENSE") };
  for (const [name, source] of Object.entries({ ...files, ...license })) {
    fs.cpSync(source, path.join(folder, name));
  }
  // npm takes a package from a workflow only if the package names that repository.
  const shared = { version, license: "MIT", repository: repository && `github:${repository}` };
  fs.writeFileSync(path.join(folder, "package.json"), JSON.stringify({ ...manifest, ...shared }, null, 2));
  execFileSync("npm", ["pack", "--silent", "--pack-destination", into], { cwd: folder });
}

const os = target.includes("darwin") ? "darwin" : "linux";
const cpu = { x86_64: "x64", aarch64: "arm64" }[target.split("-")[0]];
pack(
  { name: `git-gate-${os}-${cpu}`, description: `The git-gate binary for ${os} on ${cpu}`, os: [os], cpu: [cpu] },
  { "bin/git-gate": path.join(from, "bin/git-gate") },
);

const platforms = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"];
pack(
  {
    name: "git-gate",
    description: "Review, repair, test and merge the branches that coding agents write",
    os: ["darwin", "linux"],
    bin: { "git-gate": "bin/git-gate" },
    man: ["man/git-gate.1"],
    optionalDependencies: Object.fromEntries(platforms.map((it) => [`git-gate-${it}`, version])),
  },
  {
    "bin/git-gate": path.join(__dirname, "launcher"),
    "man/git-gate.1": path.join(from, "share/man/man1/git-gate.1"),
    "README.md": path.join(__dirname, "../../README.md"),
  },
);

// A control's OPC UA server, on loopback and unannounced. It takes one JSON command a line, and answers each.
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");
const ua = require("node-opcua");

const [folder, port] = process.argv.slice(2);
const NODES = {
  Broken: ["Boolean", false],
  Due: ["Boolean", false],
  Valid: ["Byte", 0],
  Heartbeat: ["Boolean", false],
  Wear: ["Float", 0],
  Parts: ["Int16", 0],
  About: ["Double", 0],
  Count: ["UInt16", 0],
  Locked: ["Boolean", false],
  Tool: ["Int32", 1],
  Status: ["UInt16", 5],
  Speed: ["Double", 0],
  Feed: ["Double", 0],
  Load: ["Double", 0],
  Program: ["String", "PUMP.MPF"],
  "/Tool/data[u1;c=2]": ["String", "7,120.5"],
};

const certificates = (name) =>
  new ua.OPCUACertificateManager({ rootFolder: path.join(folder, name), automaticallyAcceptUnknownCertificate: false });

async function main() {
  const [applications, users] = [certificates("applications"), certificates("users")];
  const logins = [];
  const server = new ua.OPCUAServer({
    host: "127.0.0.1",
    hostname: "127.0.0.1",
    port: Number(port),
    registerServerMethod: ua.RegisterServerMethod.HIDDEN,
    serverCertificateManager: applications,
    userCertificateManager: users,
    allowAnonymous: false,
    userManager: { isValidUser: (user, password) => logins.push(user) && user === "cell" && password === "s3cret" },
  });
  await server.initialize();
  const space = server.engine.addressSpace;
  const namespace = space.registerNamespace("urn:test:control");
  const [nodes, writes] = [{}, []];
  const set = (name, value, time = new Date()) => {
    const status = value === null ? ua.StatusCodes.BadNoCommunication : ua.StatusCodes.Good;
    nodes[name].setValueFromSource({ dataType: NODES[name][0], value: value ?? NODES[name][1] }, status, time);
  };
  for (const [name, [dataType, value]] of Object.entries(NODES)) {
    const accessLevel = name === "Locked" ? "CurrentRead" : "CurrentRead | CurrentWrite";
    const described = { browseName: name, nodeId: `s=${name}`, dataType, accessLevel, userAccessLevel: accessLevel };
    const node = (nodes[name] = namespace.addVariable({ organizedBy: space.rootFolder.objects, ...described }));
    const write = node.writeAttribute.bind(node);
    node.writeAttribute = (context, request, ...rest) => {
      writes.push([name, request.value.value.value]);
      return write(context, request, ...rest);
    };
    set(name, value);
  }
  await server.start();

  const commands = {
    set: (values) => Object.entries(values).forEach(([name, value]) => set(name, value)),
    reset: () => {
      Object.entries(NODES).forEach(([name, [, value]]) => set(name, value));
      writes.length = logins.length = 0;
    },
    values: () => Object.fromEntries(Object.keys(nodes).map((name) => [name, nodes[name].readValue().value.value])),
    writes: () => writes,
    logins: () => logins,
    certificate: () => server.getCertificate().toString("base64"),
    trust_application: (file) => applications.trustCertificate(fs.readFileSync(file)),
    trust_user: (file) => users.trustCertificate(fs.readFileSync(file)),
    suspend: () => server.suspendEndPoints().then(() => server.shutdownChannels()),
    resume: () => server.resumeEndPoints(),
  };
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [command, ...given] = JSON.parse(line);
    console.log(`answer ${JSON.stringify((await commands[command](...given)) ?? null)}`);
  }
  process.exit(0);
}

main();

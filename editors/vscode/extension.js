// Starts `dfc lsp` for flow files.
const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const { path, include, threads, cluster } = workspace.getConfiguration("dfc");
  client = new LanguageClient(
    "dfc",
    { command: path, args: ["lsp"] },
    {
      documentSelector: [{ scheme: "file", language: "df" }],
      initializationOptions: { include, threads, cluster },
      synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.{df,flux}") },
    },
  );
  return client.start();
};

exports.deactivate = () => client?.stop();

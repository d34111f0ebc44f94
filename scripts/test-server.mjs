// Gets Temporal's time-skipping test server through Maven, for networks where the SDK cannot download it.
// Prints the path of a program to give as TEMPORAL_TEST_SERVER_PATH.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

const VERSION = '1.31.0';
const folder = path.resolve(import.meta.dirname, `../node_modules/.cache/temporal-test-server-${VERSION}`);
const program = path.join(folder, 'temporal-test-server');

const POM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>test-server</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>io.temporal</groupId><artifactId>temporal-test-server</artifactId><version>${VERSION}</version></dependency>
  </dependencies>
</project>`;

// The SDK gives a server five seconds to start, so the JVM is told to hurry.
const WRAPPER = `#!/bin/sh
exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp "$(dirname "$0")/lib/*" io.temporal.testserver.TestServer "$@" 2>/dev/null
`;

if (!fs.existsSync(program)) {
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(path.join(folder, 'pom.xml'), POM);
  execFileSync('mvn', ['-q', '-B', 'dependency:copy-dependencies', '-DoutputDirectory=lib'], {
    cwd: folder,
    stdio: ['ignore', process.stderr, process.stderr],
  });
  fs.writeFileSync(program, WRAPPER, { mode: 0o755 });
}
console.log(program);

// The conformance suite's servers listen on every interface. Loaded first, this keeps them to loopback.
// Giving listen() a host would make it asynchronous, which the suite does not expect, so the step below it is wrapped.
import { Server } from "node:net";

const bind = Server.prototype._listen2;
Server.prototype._listen2 = function (address, port, family, ...rest) {
  return bind.call(this, address ?? "127.0.0.1", port, address ? family : 4, ...rest);
};

import { lookup } from "node:dns/promises";
import { isIPv6 } from "node:net";
import { type PacketPath, TransportError } from "@moqtap/engine";
import { requireHub, stirred } from "./hub.js";
import { Link } from "./link.js";
import {
  type NativeConnection,
  type NativeEndpoint,
  type Packet,
  requireBinding,
  type Settings,
  Signal,
} from "./native.js";
import { runAfter } from "./scheduler.js";

/** What a socket cannot settle alone. */
export interface SocketListener {
  /** An Initial packet that belongs to no connection. */
  stranger?(packet: Packet): void;
  /** The one address that the socket is aimed at has nothing listening. */
  portClosed?(): void;
}

interface Tenant {
  readonly link: Link;
  readonly path: PacketPath | undefined;
}

/** `host:port`, with an IPv6 address in brackets. */
export function hostAndPort(host: string, port: number): string {
  return isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
}

/** The addresses of `host`, in the resolver's order. Rejects with "bad-address". */
export async function resolveHost(host: string, port: number, leastPort: number): Promise<string[]> {
  if (!Number.isInteger(port) || port < leastPort || port > 65_535) {
    throw new TransportError("bad-address", `${port} is not a port number`);
  }
  if (host === "") throw new TransportError("bad-address", "the host name is empty");
  try {
    return [...new Set((await lookup(host, { all: true })).map((found) => found.address))];
  } catch (error) {
    throw new TransportError("bad-address", `cannot resolve ${host} (${(error as NodeJS.ErrnoException).code})`);
  }
}

/** A UDP socket and its links. A link's packets pass through its PacketPath, while that needs them. */
export class UdpSocket {
  readonly native: NativeEndpoint;
  private readonly tenants = new Map<number, Tenant>();
  private onEmpty: (() => void) | undefined;

  constructor(
    address: string,
    private readonly listener: SocketListener,
  ) {
    const receive = (): void => this.receive();
    this.native = new (requireBinding().Endpoint)(requireHub(), address, () => runAfter(receive));
  }

  get links(): Link[] {
    return [...this.tenants.values()].map((tenant) => tenant.link);
  }

  /** Starts to drive a connection of this socket. */
  adopt(connection: NativeConnection, isServer: boolean, settings: Settings, path: PacketPath | undefined): Link {
    const handle = connection.handle();
    const link: Link = new Link(connection, isServer, settings, {
      transmitted: () => {
        for (const packet of this.native.takePackets()) this.send(packet.route, packet.bytes, path);
      },
      drained: () => {
        this.tenants.delete(handle);
        path?.close?.();
        if (this.tenants.size === 0) this.onEmpty?.();
      },
    });
    this.tenants.set(handle, { link, path });
    if (path) link.divert(true);
    path?.watchNeed?.((needed) => link.divert(needed));
    return link;
  }

  /** Sends a packet, through `path` if there is one. */
  send(route: string, packet: Uint8Array, path: PacketPath | undefined): void {
    if (path) path.outbound(packet, (delivered) => this.native.send(route, delivered));
    else this.native.send(route, packet);
  }

  /** Gives `link` a packet that has been through its path. */
  inject(link: Link, route: string, packet: Uint8Array): void {
    this.native.inject(route, packet);
    link.stir();
  }

  /** Frees the port once the last link has drained. */
  closeWhenEmpty(): Promise<void> {
    return new Promise((resolve) => {
      this.onEmpty = () => {
        this.native.close();
        resolve();
      };
      if (this.tenants.size === 0) this.onEmpty();
    });
  }

  private receive(): void {
    const count = stirred[0] as number;
    for (let index = 1; index <= count; index++) {
      const handle = stirred[index] as number;
      if (handle === Signal.PacketsWaiting) for (const packet of this.native.takePackets()) this.take(packet);
      else if (handle === Signal.PortClosed) this.listener.portClosed?.();
      else this.tenants.get(handle)?.link.stir();
    }
  }

  private take(packet: Packet): void {
    if (packet.handle === undefined) {
      this.listener.stranger?.(packet);
      return;
    }
    const tenant = this.tenants.get(packet.handle);
    tenant?.path?.inbound(packet.bytes, (delivered) => this.inject(tenant.link, packet.route, delivered));
  }
}

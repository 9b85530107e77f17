import { printable } from "@moqtap/dashboard";
import { Counter, Gauge, Registry } from "prom-client";
import type { ApiContext } from "./context.js";
import type { Call } from "./router.js";

type Sample = readonly [labels: Record<string, string>, value: number];

/** The proxy's figures in Prometheus's text format. */
export async function sendMetrics({ proxy, control, directory }: ApiContext, { response }: Call): Promise<void> {
  const registry = new Registry();
  const add = (name: string, help: string, samples: number | readonly Sample[]): void => {
    const all: readonly Sample[] = typeof samples === "number" ? [[{}, samples]] : samples;
    const config = { name: `moqtap_${name}`, help, labelNames: Object.keys(all[0]?.[0] ?? {}), registers: [registry] };
    const metric = name.endsWith("_total") ? new Counter(config) : new Gauge(config);
    if (all.length === 0) registry.removeSingleMetric(config.name);
    for (const [labels, value] of all) metric.inc(labels, value);
  };
  const by = (label: string, values: Record<string, number>): Sample[] =>
    Object.entries(values).map(([name, value]) => [{ [label]: name }, value]);

  const now = proxy.counters();
  add("sessions_total", "Sessions started.", now.sessions);
  add("sessions_refused_total", "Clients that got no session.", now.sessionsRefused);
  add("sessions_open", "Sessions open now.", now.sessionsOpen);
  add("streams_total", "Streams opened.", now.streams);
  add("streams_open", "Stream directions open now.", now.streamsOpen);
  add("datagrams_total", "Datagrams received.", now.datagrams);
  add("datagrams_not_sent_total", "Datagrams that the departing leg did not take.", now.datagramsNotSent);
  add("bytes_total", "Stream and datagram bytes.", by("direction", { in: now.bytesIn, out: now.bytesOut }));
  add("queued_bytes", "Bytes waiting in queues now.", now.queuedBytes);
  add("control_messages_total", "Control messages decoded.", now.controlMessagesParsed);
  add("parse_errors_total", "Units that did not decode.", now.parseErrors);
  add("impairments_total", "Times that the proxy could not do as asked.", now.impairments);
  add("hook_failures_total", "Hook calls that threw or gave a wrong answer.", now.hookFailures);
  const actions = { applied: now.actionsApplied, refused: now.actionsRefused, failed: now.actionsFailed };
  add("actions_total", "Actions, by outcome.", by("outcome", actions));
  const { p50, p95, max } = now.lateness;
  const lateness = by("statistic", { p50: p50 / 1000, p95: p95 / 1000, max: max / 1000 });
  add("release_lateness_seconds", "How late deferred units were released.", lateness);

  const fired = (control.rules?.list() ?? []).map(({ name, fired }): Sample => [{ rule: printable(name) }, fired]);
  add("rule_fired_total", "Effects carried out, by rule.", fired);
  const shaped = Object.entries(now.shaping).flatMap(([name, bytes]) =>
    by("outcome", { seen: bytes.seenBytes, delivered: bytes.deliveredBytes, dropped: bytes.droppedBytes }).map(
      ([labels, value]): Sample => [{ class: printable(name), ...labels }, value],
    ),
  );
  add("shaping_bytes_total", "Bytes through each shaping class.", shaped);
  const perTrack = (figure: "objects" | "bytes"): Sample[] =>
    [...directory.tracks].flatMap(([track, sides]) =>
      Object.entries(sides).flatMap(([from, totals]): Sample[] =>
        totals.objects > 0 ? [[{ track, from }, totals[figure]]] : [],
      ),
    );
  add("track_objects_total", "Objects that arrived, by track and sender.", perTrack("objects"));
  add("track_payload_bytes_total", "Payload bytes that arrived, by track and sender.", perTrack("bytes"));

  const text = await registry.metrics();
  response.writeHead(200, { "content-type": registry.contentType }).end(text);
}

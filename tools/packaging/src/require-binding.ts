// The `prepack` of @moqtap/quic, whose tarball would be of no use without its binary.
import { requireBinding } from "./binding.js";

requireBinding();

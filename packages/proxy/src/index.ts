export { type Certificate, createCertificate } from "./certificate.js";

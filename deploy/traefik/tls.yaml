tls:
  stores:
    default:
      defaultCertificate: {certFile: /etc/tls/cert.pem, keyFile: /etc/tls/key.pem}

//! The bundled connectors, against mocks built from the suppliers' published contracts.

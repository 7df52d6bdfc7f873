sklearn: digits
mirror: false
credit: Handwritten digits by E. Alpaydin and C. Kaynak, as scikit-learn ships them.

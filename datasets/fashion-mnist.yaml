keras: fashion_mnist
classes: [T-shirt/top, Trouser, Pullover, Dress, Coat, Sandal, Shirt, Sneaker, Bag, Ankle boot]
mirror: true
credit: Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research.

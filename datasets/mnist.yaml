keras: mnist
mirror: false
credit: MNIST, by Yann LeCun, Corinna Cortes and Christopher Burges.

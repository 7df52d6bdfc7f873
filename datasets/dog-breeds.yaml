kaggle: wuttipats/dog-breed-image-classification-dataset/versions/1
mirror: true
credit: Dog Breed Image Classification Dataset, by wuttipats on Kaggle.
